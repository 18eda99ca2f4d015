// The further operations, over the rounds of adx-jumps. A sum of products adds a row of each in every round, and
// reduces once (Longa, 2022), so no number of 2n limbs is ever stored. Fp2 has u^2 = -1.
//
// Needs 3p <= R. Operands and results are below p.
#ifndef __OPTIMIZE__
#include "field-ops/kernel.c"
#else
#include "sums.h"

INLINE void move_limbs(limb_t z[LIMBS], const limb_t x[LIMBS]) { FLAT for (int j = 0; j < LIMBS; j++) z[j] = x[j]; }

INLINE void add(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[LIMBS];
  move_limbs(t, y);
  add_from_memory(t, x);
  subtract_modulus_if_possible(t);
  move_limbs(z, t);
}

INLINE void subtract(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[LIMBS];
  move_limbs(t, x);
  take_from_modulo(t, y);
  move_limbs(z, t);
}

void mont_add(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { add(z, x, y); }

void mont_sub(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { subtract(z, x, y); }

void mont_butterfly(element_t z[2], const element_t x[2], const limb_t y[LIMBS]) {
  limb_t product[LIMBS];
  scan(product, y, x[1], 0);
  subtract(z[1], x[0], product);  // First, since z[0] may be x[0].
  add(z[0], x[0], product);
}

// z = (a*b + c*d) / R. a and c are below p, and the sum is below 3p^2. z may be any of them.
INLINE void two_products(limb_t z[LIMBS], const limb_t *a, const limb_t *b, const limb_t *c, const limb_t *d) {
  scan_t s = {0};
  FLAT for (int i = 0; i < LIMBS - 1; i++) {
    scan_round(&s, a, b, i, 0);
    add_row(s.t + i, c, d[i]);
  }
  add_row(s.t + LIMBS - 1, c, d[LIMBS - 1]);  // Before the last round, which takes the quotient.
  scan_round(&s, a, b, LIMBS - 1, 0);
  finish_scan(z, &s);
}

void mont_sum_of_products(limb_t z[LIMBS], const element_t x[2], const element_t y[2]) {
  two_products(z, x[0], y[0], x[1], y[1]);
}

void mont_fp2_mul(element_t z[2], const element_t x[2], const element_t y[2]) {
  limb_t negated[LIMBS], real[LIMBS];
  move_limbs(negated, MODULUS);
  take_from(negated, y[1]);
  two_products(real, x[0], y[0], x[1], negated);
  two_products(z[1], x[0], y[1], x[1], y[0]);
  move_limbs(z[0], real);
}

// (x0 + x1)(x0 - x1 + p) and 2*x0*x1. No factor is reduced.
void mont_fp2_sqr(element_t z[2], const element_t x[2]) {
  limb_t sum[LIMBS], difference[LIMBS], twice[LIMBS];
  move_limbs(twice, x[0]);
  add_to(twice, x[0]);
  move_limbs(sum, x[0]);
  add_to(sum, x[1]);
  move_limbs(difference, x[0]);
  add_from_memory(difference, MODULUS);
  take_from(difference, x[1]);
  scan(z[1], x[1], twice, 0);
  scan(z[0], sum, difference, 0);
}
#endif
