// Montgomery's product for p = 2^64 - 2^32 + 1, with R = 2^64. 1/p mod R is 2^32 + 1, so the quotient m and the high
// limb of m*p take only shifts. The result is the product's high limb less that one, plus p if that is negative.
//
// Operands and results are below p. z may be x or y.
#include "common/small_fields.h"

static const limb_t WRAP = 0xffffffff;  // R - p

// (high*R + low) / R, given m = low/p mod R.
INLINE limb_t reduced(limb_t high, limb_t low, limb_t m) {
  limb_t borrow = m < low;
  return subtract_modulo(high, 0, subtract_borrow(m, m >> 32, &borrow), MODULUS[0]);
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  const limb_t m = opaque(x[0] + (x[0] << 32)) * y[0];  // It does not wait for the product.
  limb_t high = 0;
  const limb_t low = multiply_add(x[0], y[0], 0, &high);
  z[0] = reduced(high, low, m);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  limb_t high = 0;
  const limb_t low = multiply_add(x[0], x[0], 0, &high);
  z[0] = reduced(high, low, low + opaque(low << 32));
}

// The four products of halves.
typedef struct {
  column_t low, cross, other_cross, high;
} unreduced_t;

INLINE unreduced_t multiply_lanes(lanes_t x, lanes_t y) {
  const digit_t x0 = narrow(x), x1 = narrow_high(x), y0 = narrow(y), y1 = narrow_high(y);
  // In a square the two cross products are written alike, so the compiler makes only one.
  return (unreduced_t){multiply(x0, y0), multiply(x1, y0), multiply(y1, x0), multiply(x1, y1)};
}

// By two rounds of 32 bits. p is 1 mod 2^32, so each quotient is a column's low half.
INLINE lanes_t reduce_lanes(unreduced_t t) {
  const column_t m_low = t.low & WRAP;
  const column_t part = t.cross + (t.low >> 32);
  const column_t middle = t.other_cross + m_low + (part & WRAP);  // At most 2^64 - 1.
  const column_t top = t.high + (part >> 32) + (middle >> 32);
  const column_t multiple = multiply(narrow(middle), broadcast(WRAP)) + m_low;
  return top - multiple - ((column_t)(top < multiple) >> 32);
}

#include "common/small_batches.h"
