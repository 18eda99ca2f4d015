// The final reduction for limbs that are narrower than their words.
// The includer defines digit_t: a limb_t, or a vector of them with one value in each lane.
#pragma once
#include "common/reduce.h"

// Unrolls every loop of a nest, even one whose bounds wait on another's index. Beyond 16 limbs that is slow to
// compile and outgrows the instruction cache, so the compiler is left to choose.
#if LIMBS <= 16
#define STRAIGHT CLANG_HINT("clang loop unroll(full)")
#else
#define STRAIGHT
#endif

INLINE void copy_digits(digit_t z[LIMBS], const digit_t x[LIMBS]) {
  STRAIGHT for (int j = 0; j < LIMBS; j++) z[j] = x[j];
}

// z = t - p mod R, in limbs below D. Returns the borrow, 0 or 1. z may be t.
INLINE digit_t subtract_modulus(digit_t z[LIMBS], const digit_t t[LIMBS]) {
  digit_t borrow = {0};
  STRAIGHT for (int j = 0; j < LIMBS; j++) {
    const digit_t difference = t[j] - MODULUS[j] - borrow;
    z[j] = difference & LIMB_MASK;
    borrow = difference >> (8 * sizeof(limb_t) - 1);
  }
  return borrow;
}

// z = t, less p if t reaches p. Needs t < 2p, in limbs below D; the top one has a further bit if 2p > R. z may be t.
// The branching form takes variable time and one lane, and the lazy form subtracts nothing.
INLINE void reduce_digits(digit_t z[LIMBS], const digit_t t[LIMBS]) {
#if REDUCTION_LAZY
  copy_digits(z, t);
#elif REDUCTION_BRANCHING
  if (reaches_modulus_vartime(t)) {
    keep_branch();
    subtract_modulus(z, t);
  } else {
    copy_digits(z, t);
  }
#else
  digit_t less[LIMBS], keep = -subtract_modulus(less, t);
#if LANES == 1  // No branch can stand in for a mask that differs between lanes.
  keep = opaque(keep);
#endif
  STRAIGHT for (int j = 0; j < LIMBS; j++) z[j] = less[j] ^ ((less[j] ^ t[j]) & keep);
#endif
}
