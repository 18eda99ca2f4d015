// Montgomery's product for a modulus below 2^31, with R = 2^32. With m = xy/p mod R, xy - mp is a multiple of R between
// -pR and pR. So the result is its high word, plus p if that is negative.
//
// Operands and results are below p. z may be x or y.
#include "common/small_fields.h"

static const limb_t INVERSE = -MU;  // 1/p mod R

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  // The quotient does not wait for the product, and y passes through only two multiplications.
  const limb_t m = opaque(x[0] * INVERSE) * y[0];
  z[0] = subtract_modulo((uint64_t)x[0] * y[0], (uint64_t)m * MODULUS[0], (uint64_t)MODULUS[0] << 32) >> 32;
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  const uint64_t t = (uint64_t)x[0] * x[0];
  const limb_t m = (limb_t)t * INVERSE;
  z[0] = subtract_modulo(t, (uint64_t)m * MODULUS[0], (uint64_t)MODULUS[0] << 32) >> 32;
}

INLINE lanes_t multiply_lanes(lanes_t x, lanes_t y) {
  const words_t inverse = (words_t){0} + INVERSE, p = (words_t){0} + MODULUS[0];
  const products_t t = products(x, y);
#ifdef __x86_64__  // It multiplies the low half of a lane where that lies.
  const products_t multiple = {multiply(narrow(multiply(narrow(t.first), inverse)), p),
                               multiply(narrow(multiply(narrow(t.second), inverse)), p)};
#else
  const products_t multiple = products(x * y * inverse, p);
#endif
  const words_t difference = high_words((products_t){t.first - multiple.first, t.second - multiple.second});
  return least(difference + p, difference);
}

INLINE lanes_t square_lanes(lanes_t x) { return multiply_lanes(x, x); }
