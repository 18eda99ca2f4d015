// Modulo p = 2^64 - 2^32 + 1, 2^64 is 2^32 - 1 and 2^96 is -1. So a product needs one multiplication, and no R.
//
// Operands are any 64-bit numbers. Results are below p, or any 64-bit numbers when lazy. z may be x or y.
#include "common/reduce.h"

static const limb_t WRAP = 0xffffffff;  // 2^64 mod p

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t high = 0, borrow = 0, carry = 0;
  limb_t t = multiply_add(x[0], y[0], 0, &high);
  t = subtract_borrow(t, high >> 32, &borrow);
  const limb_t less = t - WRAP;  // After a borrow t is at least p, so this cannot borrow again.
  select_limbs(&t, borrow, &less, &t);
  t = add_carry(t, (high & WRAP) * WRAP, &carry);
  const limb_t more = t + WRAP;  // After a carry t is below WRAP^2, so this cannot carry again.
  select_limbs(&t, carry, &more, &t);
  reduce_once(z, &t, 0);
}
