// Usage: generate.js MODULUS

import { ModuleBuilder } from "wasmbuilder";
import { buildF1m } from "wasmcurves";
import { functionsIn, printObject } from "../object.js";

const module = new ModuleBuilder();
buildF1m(module, BigInt(process.argv[2]));
const functions = functionsIn(module.build());

// Its result is the last parameter. Declaring that first makes the product the entry point, with no second call.
function entryPoint(name, own) {
  const resultFirst = /^\(func \S+ (.*) (\(param \S+ i32\))/;
  return functions[own].replace(resultFirst, (_, operands, z) => `(func $${name} (export "${name}") ${z} ${operands}`);
}

printObject([
  entryPoint("mont_mul", "f1m_mul"),
  entryPoint("mont_sqr", "f1m_square"),
  functions.int_gte,
  functions.int_sub,
  `(func $modulus_address (export "modulus_address") (result i32) (i32.const ${module.modules.f1m.pq}))`,
]);
