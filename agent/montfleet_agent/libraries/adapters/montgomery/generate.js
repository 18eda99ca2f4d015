// Usage: generate.js MODULUS LIMB_BITS REDUCTION PRODUCT

import { createFiniteFieldWat } from "../node_modules/montgomery/src/finite-field-generate.js";
import { functionsIn, printObject } from "../object.js";

const [modulus, limbBits, reduction, product] = process.argv.slice(2);
const { text } = await createFiniteFieldWat(BigInt(modulus), Number(limbBits));
const functions = functionsIn(text);

// A lazy product is the entry point itself, so that it pays for no second call.
function entryPoint(name, own, operands) {
  if (reduction === "lazy") return functions[own].replace(`$${own}`, `$${name} (export "${name}")`);
  const parameters = ["$z", ...operands];
  return `${functions[own]}
    (func $${name} (export "${name}") ${parameters.map((each) => `(param ${each} i32)`).join(" ")}
      (call $${own} ${parameters.map((each) => `(local.get ${each})`).join(" ")})
      (call $reduce (local.get $z)))`;
}

printObject([entryPoint("mont_mul", product, ["$x", "$y"]), entryPoint("mont_sqr", "square", ["$x"]), functions.reduce]);
