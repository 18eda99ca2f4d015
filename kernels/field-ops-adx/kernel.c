// The further operations, over the assembly rows of cios-adx. A sum of products adds a row of each in every round, and
// reduces once (Longa, 2022), so no number of 2n limbs is ever stored. Fp2 has u^2 = -1.
//
// Needs 3p <= R. Operands and results are below p.
#include "cios-adx/kernel.c"

// z = x + y, which must be below R.
INLINE void add_limbs(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t carry = 0;
  UNROLLED for (int j = 0; j < LIMBS; j++) z[j] = add_carry(x[j], y[j], &carry);
}

INLINE void add(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[LIMBS + 1] = {0};
  add_limbs(t, x, y);
  finish(z, t);
}

INLINE void subtract(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { reduce_difference(z, x, y); }

#include "common/butterfly.h"

void mont_add(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { add(z, x, y); }

void mont_sub(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { subtract(z, x, y); }

// z = (a*b + c*d) / R. Operands are at most p. z may be any of them.
static void two_products(limb_t z[LIMBS], const limb_t *a, const limb_t *b, const limb_t *c, const limb_t *d) {
  limb_t t[LIMBS + 1];
  MUST_UNROLL for (int i = 0; i < LIMBS; i++) {  // t < a + c + p <= R
    i == 0 ? set_row(t, a, b[0]) : add_row(t, a, 0, b[i]);
    add_row(t, c, 0, d[i]);
    divide_by_limb(t);
  }
  finish(z, t);
}

void mont_sum_of_products(limb_t z[LIMBS], const element_t x[2], const element_t y[2]) {
  two_products(z, x[0], y[0], x[1], y[1]);
}

void mont_fp2_mul(element_t z[2], const element_t x[2], const element_t y[2]) {
  limb_t negated[LIMBS], real[LIMBS];
  subtract_limbs(negated, MODULUS, x[1]);
  two_products(real, x[0], y[0], negated, y[1]);
  two_products(z[1], x[0], y[1], x[1], y[0]);
  copy_limbs(z[0], real);
}

// (x0 + x1)(x0 - x1) and 2*x0*x1. One factor of each stays unreduced, below 2p, which the spare room allows.
void mont_fp2_sqr(element_t z[2], const element_t x[2]) {
  limb_t sum[LIMBS], difference[LIMBS], twice[LIMBS];
  add_limbs(sum, x[0], x[1]);
  subtract(difference, x[0], x[1]);
  add_limbs(twice, x[0], x[0]);
  mont_mul(z[1], x[1], twice);
  mont_mul(z[0], difference, sum);
}
