// No-carry CIOS with Domb's first round, over rows that the includer writes in assembly.
//
// The includer defines set_row(), add_row(), clear_low_limb() and subtract_modulus_if_possible(). Its manifest
// requires 2p <= R, and derives SQUARE_FITS. The compiler assigns the registers, so dropping a limb only renames them.
#pragma once
#include "common/reduce.h"
#include "common/square.h"

// A row's first limb is an immediate in its assembly, so a square compiles only once unrolled. gcc ignores UNROLLED.
#ifdef __clang__
#define MUST_UNROLL UNROLLED
#else
#define MUST_UNROLL _Pragma("GCC unroll 6")
#endif

// t = (t + m*p) / D, for the one limb m that makes the division exact. The result must be below R.
INLINE void divide_by_limb(limb_t t[LIMBS + 1]) {
  clear_low_limb(t);
  UNROLLED for (int j = 0; j < LIMBS; j++) t[j] = t[j + 1];
  t[LIMBS] = 0;
}

INLINE void finish(limb_t z[LIMBS], limb_t t[LIMBS + 1]) {
  if (REDUCTION_BRANCH_FREE) {
    subtract_modulus_if_possible(t);
    copy_limbs(z, t);
  } else {
    reduce_once(z, t, 0);
  }
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[LIMBS + 1];
  UNROLLED for (int i = 0; i < LIMBS; i++) {  // t < x + p <= R
    i == 0 ? set_row(t, x, y[0]) : add_row(t, x, 0, y[i]);
    divide_by_limb(t);
  }
  finish(z, t);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  if (!SQUARE_FITS) return mont_mul(z, x, x);
  limb_t t[LIMBS + 1], v[LIMBS + 1];
  start_square_rows(v, x);
  MUST_UNROLL for (int i = 0; i < LIMBS; i++) {  // t < 2x + p <= R
    next_square_row(v, x, i);
    i == 0 ? set_row(t, v, x[0]) : add_row(t, v, i, x[i]);
    divide_by_limb(t);
  }
  finish(z, t);
}
