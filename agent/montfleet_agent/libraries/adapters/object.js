// From a generator's module to an object file that the harness can link. No function's instructions change.

import loadWabt from "wabt";

const wabt = await loadWabt();

// Each function's text, by its name. `module` is text or binary.
export function functionsIn(module) {
  const parsed = typeof module === "string" ? wabt.parseWat("", module) : wabt.readWasm(module, {});
  parsed.generateNames();
  parsed.applyNames();
  const fields = parsed.toText({ inlineExport: false }).split(/^ {2}(?=\()/m);
  const functions = fields.filter((field) => field.startsWith("(func "));
  return Object.fromEntries(functions.map((text) => [text.match(/\$(\S+)/)[1], text.replace(/ \(type \S+\)/, "")]));
}

export function printObject(functions) {
  const text = `(module (import "env" "__linear_memory" (memory 0)) ${functions.join("\n")})`;
  process.stdout.write(wabt.parseWat("", text).toBinary({ relocatable: true }).buffer);
}
