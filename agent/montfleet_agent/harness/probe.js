// Finds out what this WebAssembly engine can do, and how fine its timer is.

import { watchTicks } from "./clock.js";

const V128 = 0x7b;
const F64 = 0x7c;
const I64 = 0x7e;
const simd = (...opcode) => [0xfd, ...opcode];
const SPLAT = simd(0x14);
const FIRST_LANE = simd(0x21, 0);
const RELAXED_MADD = simd(0x87, 0x02);
const ZERO = [0x42, 0];
const [ADD128, SUB128, MUL_WIDE_S, MUL_WIDE_U] = [19, 20, 21, 22].map((opcode) => [0xfc, opcode]);
const DROP = 0x1a;

// A module that exports f(a, b, c), on three doubles.
function assemble(result, instructions) {
  const section = (id, ...content) => [id, content.length, ...content];
  const body = [0, ...instructions, 0x0b];
  return Uint8Array.from([
    ...[0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...section(1, 1, 0x60, 3, F64, F64, F64, 1, result),
    ...section(3, 1, 0),
    ...section(7, 1, 1, "f".charCodeAt(0), 0, 0),
    ...section(10, 1, body.length, ...body),
  ]);
}

function vectorFeatures() {
  const argument = (index) => [0x20, index, ...SPLAT];
  if (!WebAssembly.validate(assemble(V128, argument(0)))) return [];
  const madd = assemble(F64, [...[0, 1, 2].flatMap(argument), ...RELAXED_MADD, ...FIRST_LANE]);
  if (!WebAssembly.validate(madd)) return ["simd128"];
  // (2^30 + 1)^2 ends in a 1, which a product that is rounded before the addition loses.
  const { f } = new WebAssembly.Instance(new WebAssembly.Module(madd)).exports;
  const isFused = f(2 ** 30 + 1, 2 ** 30 + 1, -(2 ** 60 + 2 ** 31)) === 1;
  return ["simd128", "relaxed-simd", ...(isFused ? ["fused-madd"] : [])];
}

function wideFeatures() {
  const steps = [ZERO, ZERO, MUL_WIDE_U, MUL_WIDE_S, ZERO, ZERO, ADD128, ZERO, ZERO, SUB128, DROP];
  return WebAssembly.validate(assemble(I64, steps.flat())) ? ["wide-arithmetic"] : [];
}

export function probe() {
  return { features: [...vectorFeatures(), ...wideFeatures()], resolution_ns: watchTicks().tickNs };
}
