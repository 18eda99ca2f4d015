// Modulo p = 2^256 - 2^32 - 977, R = 2^256 is the 33-bit number WRAP. So the top half of a product folds into the
// bottom half by one row, and the limb that this leaves over folds in by one product. D is 2^64.
//
// That second fold takes p off once more than the limb asks for. So its carry says whether the result is negative, and
// no comparison with p is needed.
//
// Operands and results are below p. z may be x or y.
#include "common/reduce.h"

#if ON_ADX && defined(__OPTIMIZE__)
#include "adx.h"
#else
#include "common/product.h"

// z = t mod p.
INLINE void fold(limb_t z[LIMBS], limb_t t[2 * LIMBS]) {
  const limb_t quotient = add_row(t, t + LIMBS, 0, WRAP) + 1;
  limb_t folded[LIMBS] = {0}, carry = 0;
  folded[0] = multiply_add(quotient, WRAP, 0, &folded[1]);
  UNROLLED for (int j = 0; j < LIMBS; j++) t[j] = add_carry(t[j], folded[j], &carry);
  const limb_t excess[LIMBS] = {WRAP & opaque(carry - 1)};
  subtract_limbs(z, t, excess);
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[2 * LIMBS];
  multiply_whole(t, x, y);
  fold(z, t);
}
#endif

INLINE void square(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  limb_t t[2 * LIMBS];
  square_whole(t, x);
  fold(z, t);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { square(z, x); }

// In a batch no product waits for another, so the fewest instructions win. Inlined, it takes a quarter longer on Zen 3.
__attribute__((noinline)) static void multiply_one(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[2 * LIMBS];
  multiply_whole(t, x, y);
  fold(z, t);
}

void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  _Pragma("GCC unroll 1") for (; count; count--, z++, x++, y++) multiply_one(*z, *x, *y);
}

void mont_sqr_batch(element_t *z, const element_t *x, size_t count) {
  _Pragma("GCC unroll 1") for (; count; count--, z++, x++) square(*z, *x);
}
