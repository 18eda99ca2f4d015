// Squaring by rows that shorten.
//
// x^2 is the sum over i of x[i] * D^i * v_i, where v_i = x[i] * D^i + 2 * (the limbs of x above i). Row i starts
// at limb i, so the rows take n(n+1)/2 products. Doubling x beforehand keeps every carry within one limb.
// As v_i <= 2x, the accumulator stays below 2x + p, where a product's stays below x + p.
#pragma once
#include "common/limbs.h"

// Loops over the rows i from `start` to n-1, with `first` the limb at which to begin row i. For a small modulus that is
// i. A long one keeps its rows in four rolled loops, each with one constant `first`: a few products by zero cost less
// than rows whose length varies.
#define ROWS_PER_LOOP (IS_SMALL ? 1 : (LIMBS + 3) / 4)
#define EACH_SQUARE_ROW(i, first, start)                                  \
  UNROLLED for (int first = start; first < LIMBS; first += ROWS_PER_LOOP) \
      CLANG_HINT("nounroll") for (int i = first; i < first + ROWS_PER_LOOP && i < LIMBS; i++)

// v = 2x.
INLINE void start_square_rows(limb_t v[LIMBS + 1], const limb_t x[LIMBS]) {
  v[0] = x[0] << 1;
  UNROLLED for (int j = 1; j < LIMBS; j++) v[j] = x[j] << 1 | x[j - 1] >> (LIMB_BITS - 1);
  v[LIMBS] = x[LIMBS - 1] >> (LIMB_BITS - 1);
}

// Makes v the limbs of v_i. Call it for i = 0, 1, ... in turn.
INLINE void next_square_row(limb_t v[LIMBS + 1], const limb_t x[LIMBS], int i) {
  if (i > 0) v[i - 1] = 0;
  v[i] = x[i];
  v[i + 1] &= ~(limb_t)1;  // The bit that doubling moved up from x[i].
}
