// Montgomery's product for a modulus below 2^31, with R = 2^32. With m = xy/p mod R, xy - mp is a multiple of R between
// -pR and pR. So the result is its high word, plus p if that is negative.
//
// Eight products take 14 AVX2 instructions, as Plonky3's do, so the two have batches of about the same speed.
//
// Operands and results are below p. z may be x or y.
#include "common/small_fields.h"

static const limb_t INVERSE = -MU;  // 1/p mod R

// t/R, given m = t/p mod R.
INLINE limb_t reduced(uint64_t t, uint64_t m) {
  const uint64_t p = MODULUS[0];
#ifdef __x86_64__  // p is 2^31 + 1 less a gap, which is a power of two in both fields. Shifts are a cycle quicker.
  const uint64_t gap = 0x80000001 - p;
  return subtract_modulo(t, opaque_long(m * gap), opaque_long(m << 31) + m, p << 32) >> 32;
#else
  return subtract_modulo(t, 0, m * p, p << 32) >> 32;
#endif
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  const limb_t m = opaque(x[0] * INVERSE) * y[0];  // It does not wait for the product.
  z[0] = reduced((uint64_t)x[0] * y[0], m);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  const uint64_t t = (uint64_t)x[0] * x[0];
  z[0] = reduced(t, (limb_t)t * INVERSE);
}

typedef struct {
  products_t whole;
  words_t low;
} unreduced_t;

INLINE unreduced_t multiply_lanes(lanes_t x, lanes_t y) { return (unreduced_t){products(x, y), x * y}; }

INLINE lanes_t reduce_lanes(unreduced_t unreduced) {
  const words_t inverse = (words_t){0} + INVERSE, p = (words_t){0} + MODULUS[0];
  const products_t t = unreduced.whole;
#ifdef __x86_64__  // It multiplies the low half of a lane where that lies.
  const products_t multiple = {multiply(narrow(multiply(narrow(t.first), inverse)), p),
                               multiply(narrow(multiply(narrow(t.second), inverse)), p)};
#else
  const products_t multiple = products(unreduced.low * inverse, p);
#endif
  const words_t difference = high_words((products_t){t.first - multiple.first, t.second - multiple.second});
  return least(difference + p, difference);
}

#include "common/small_batches.h"
