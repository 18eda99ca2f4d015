// The further operations, over the whole products and the separate reduction of SOS. Fp2 has u^2 = -1.
//
// Needs 2p <= R, so that two products add up to less than p*R. Operands and results are below p.
#include "sos/kernel.c"

INLINE void add(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[LIMBS], carry = 0;
  UNROLLED for (int j = 0; j < LIMBS; j++) t[j] = add_carry(x[j], y[j], &carry);
  reduce_once(z, t, 0);
}

INLINE void subtract(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { reduce_difference(z, x, y); }

#include "common/butterfly.h"

void mont_add(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { add(z, x, y); }

void mont_sub(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { subtract(z, x, y); }

// c += d. The sum must fit. d may be c.
INLINE void add_whole(limb_t c[2 * LIMBS], const limb_t d[2 * LIMBS]) {
  limb_t carry = 0;
  UNROLLED for (int j = 0; j < 2 * LIMBS; j++) c[j] = add_carry(c[j], d[j], &carry);
}

// c += p^2 - d, for a product d. The multiple of p keeps it from going negative.
INLINE void subtract_whole(limb_t c[2 * LIMBS], const limb_t d[2 * LIMBS]) {
  limb_t rest[2 * LIMBS], borrow = 0;
  UNROLLED for (int j = 0; j < 2 * LIMBS; j++) {
    rest[j] = subtract_borrow(MODULUS_SQUARED[j / LIMBS][j % LIMBS], d[j], &borrow);
  }
  add_whole(c, rest);
}

void mont_sum_of_products(limb_t z[LIMBS], const element_t x[2], const element_t y[2]) {
  limb_t c[2 * LIMBS], d[2 * LIMBS];
  multiply_whole(c, x[0], y[0]);
  multiply_whole(d, x[1], y[1]);
  add_whole(c, d);
  reduce_whole(z, c);
}

void mont_fp2_mul(element_t z[2], const element_t x[2], const element_t y[2]) {
  limb_t real[2 * LIMBS], imaginary[2 * LIMBS], d[2 * LIMBS];
  multiply_whole(real, x[0], y[0]);
  multiply_whole(d, x[1], y[1]);
  subtract_whole(real, d);
  multiply_whole(imaginary, x[0], y[1]);
  multiply_whole(d, x[1], y[0]);
  add_whole(imaginary, d);
  reduce_whole(z[0], real);
  reduce_whole(z[1], imaginary);
}

void mont_fp2_sqr(element_t z[2], const element_t x[2]) {
  limb_t real[2 * LIMBS], imaginary[2 * LIMBS], d[2 * LIMBS];
  square_whole(real, x[0]);
  square_whole(d, x[1]);
  subtract_whole(real, d);
  multiply_whole(imaginary, x[0], x[1]);
  add_whole(imaginary, imaginary);
  reduce_whole(z[0], real);
  reduce_whole(z[1], imaginary);
}
