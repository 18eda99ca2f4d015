// Modulo p = 2^31 - 1, 2^31 is 1. So a product is the sum of its low 31 bits and the rest, and needs no R.
//
// Eight products take 12 AVX2 instructions, as Plonky3's do, so the two have batches of about the same speed.
//
// Operands and results are below p. z may be x or y.
#include "common/small_fields.h"

static const limb_t P = 0x7fffffff;

INLINE limb_t folded(uint64_t t) {
  const limb_t high = (limb_t)(t >> 31), low = (limb_t)t & P;
#ifdef __x86_64__
  // low - p is the low word with its top bit set, and 1 more. So the sum and the sum less p are ready at once.
  limb_t sum = high + low, less = (limb_t)t | ~P;
  __asm__("stc \n adc %[high], %[less] \n cmovc %[less], %[sum]"
          : [sum] "+&r"(sum), [less] "+&r"(less)
          : [high] "r"(high)
          : "cc");
  return sum;
#else
  return (limb_t)subtract_modulo(high + low, 0, P, P);
#endif
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { z[0] = folded((uint64_t)x[0] * y[0]); }

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { z[0] = folded((uint64_t)x[0] * x[0]); }

typedef struct {
  products_t whole;
  words_t low;
} unreduced_t;

INLINE unreduced_t multiply_lanes(lanes_t x, lanes_t y) { return (unreduced_t){products(x, y), x * y}; }

INLINE lanes_t reduce_lanes(unreduced_t unreduced) {
  const products_t t = unreduced.whole;
#ifdef __x86_64__  // The odd products must end in the high halves of their lanes.
  const words_t high = blend(t.first >> 31, t.second << 1);
#else
  const words_t high = __builtin_shufflevector(narrow(t.first >> 31), narrow(t.second >> 31), 0, 1, 2, 3);
#endif
  const words_t sum = high + (unreduced.low & P);
  return least(sum - P, sum);
}

#include "common/small_batches.h"
