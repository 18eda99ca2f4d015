// Batches of one-limb elements, two registers at a time.
//
// The includer defines mont_mul(), and a product of lanes in two stages: multiply_lanes() gives an unreduced_t, and
// reduce_lanes() takes it.
#pragma once
#include "common/small_fields.h"

INLINE void run_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  enum { REGISTERS = 2, WIDTH = sizeof(lanes_t) / sizeof(limb_t), BLOCK = REGISTERS * WIDTH };
  size_t i = 0;
  _Pragma("GCC unroll 1") for (; i < count - count % BLOCK; i += BLOCK) {
    unreduced_t unreduced[REGISTERS];
    UNROLLED for (int k = 0; k < REGISTERS; k++) {  // All start before any is reduced, which keeps more ports busy.
      lanes_t x_lanes, y_lanes;
      __builtin_memcpy(&x_lanes, x + i + k * WIDTH, sizeof(lanes_t));
      __builtin_memcpy(&y_lanes, y + i + k * WIDTH, sizeof(lanes_t));
      unreduced[k] = multiply_lanes(x_lanes, y_lanes);
    }
    UNROLLED for (int k = 0; k < REGISTERS; k++) {
      const lanes_t result = reduce_lanes(unreduced[k]);
      __builtin_memcpy(z + i + k * WIDTH, &result, sizeof result);
    }
  }
  _Pragma("GCC unroll 1") for (; i < count; i++) mont_mul(z[i], x[i], y[i]);
}

void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) { run_batch(z, x, y, count); }

void mont_sqr_batch(element_t *z, const element_t *x, size_t count) { run_batch(z, x, x, count); }
