// p = 2^256 - 2^224 + 2^192 + 2^96 - 1 is -1 mod D = 2^64, so a step's quotient m is the low limb itself. Adding m*p
// then clears that limb, and adds m * 2^96 and m * p[3] * D^3: two shifts and one multiplication.
//
// The four steps work on the low half of the product alone, which never outgrows four limbs. So they have no carry to
// pass up, and each can start as soon as its row has. The high half is added last.
//
// Operands and results are below p. z may be x or y.
#include "common/reduce.h"

#if ON_ADX && defined(__OPTIMIZE__)
#include "adx.h"
#else
#include "common/product.h"

// t = (t + m*p) / D, for m = t[0].
INLINE void step(limb_t t[LIMBS]) {
  const limb_t m = t[0];
  limb_t high = 0, carry = 0;
  const limb_t low = multiply_add(m, MODULUS[3], 0, &high);
  t[0] = add_carry(t[1], m << 32, &carry);
  t[1] = add_carry(t[2], m >> 32, &carry);
  t[2] = add_carry(t[3], low, &carry);
  t[3] = high + carry;
}

// z = t + u mod p. The sum must be below 2p.
INLINE void add_halves(limb_t z[LIMBS], limb_t t[LIMBS], const limb_t u[LIMBS]) {
  limb_t carry = 0;
  UNROLLED for (int j = 0; j < LIMBS; j++) t[j] = add_carry(t[j], u[j], &carry);
  reduce_once(z, t, carry);
}
#endif

// z = t/R mod p.
INLINE void reduce_whole(limb_t z[LIMBS], limb_t t[2 * LIMBS]) {
  step(t), step(t), step(t), step(t);
  add_halves(z, t, t + LIMBS);
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[2 * LIMBS];
  multiply_whole(t, x, y);
  reduce_whole(z, t);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  limb_t t[2 * LIMBS];
  square_whole(t, x);
  reduce_whole(z, t);
}
