// kernels/ifma/instructions.h for any CPU, so that the gate can try the kernel's logic.
#pragma once
#include "common/limbs.h"

typedef struct {
  uint64_t lane[8];
} lanes_t;

#define CALLED static __attribute__((noinline))
#define RETURN_EACH(value)                            \
  lanes_t result;                                     \
  for (int i = 0; i < 8; i++) result.lane[i] = value; \
  return result

static const uint64_t LOW_52 = (UINT64_C(1) << 52) - 1;

INLINE wide_t product(uint64_t x, uint64_t y) { return (wide_t)(x & LOW_52) * (y & LOW_52); }

CALLED lanes_t broadcast(uint64_t word) { RETURN_EACH(word); }
CALLED lanes_t add(lanes_t x, lanes_t y) { RETURN_EACH(x.lane[i] + y.lane[i]); }

CALLED lanes_t add_low(lanes_t sum, lanes_t x, lanes_t y) {
  RETURN_EACH(sum.lane[i] + ((uint64_t)product(x.lane[i], y.lane[i]) & LOW_52));
}

CALLED lanes_t add_high(lanes_t sum, lanes_t x, lanes_t y) {
  RETURN_EACH(sum.lane[i] + (uint64_t)(product(x.lane[i], y.lane[i]) >> 52));
}

CALLED lanes_t add_low_by(lanes_t sum, lanes_t x, const uint64_t *y) { return add_low(sum, x, broadcast(*y)); }
CALLED lanes_t add_high_by(lanes_t sum, lanes_t x, const uint64_t *y) { return add_high(sum, x, broadcast(*y)); }

CALLED uint16_t are_less(lanes_t x, lanes_t y) {
  uint16_t chosen = 0;
  for (int i = 0; i < 8; i++) chosen |= (x.lane[i] < y.lane[i]) << i;
  return chosen;
}

CALLED lanes_t add_where(uint16_t chosen, lanes_t x, const uint64_t *y) {
  RETURN_EACH(x.lane[i] + (chosen >> i & 1) * *y);
}
CALLED lanes_t overlay(lanes_t x, lanes_t y, uint64_t mask) { RETURN_EACH((x.lane[i] & ~mask) | (y.lane[i] & mask)); }
CALLED lanes_t rotate_right(lanes_t x, int bits) { RETURN_EACH(x.lane[i] >> bits | x.lane[i] << (-bits & 63)); }
CALLED lanes_t carry_of(lanes_t x) { RETURN_EACH((uint8_t)(x.lane[i] >> 52)); }

CALLED lanes_t pick(lanes_t x, lanes_t y, lanes_t lanes) {
  RETURN_EACH((lanes.lane[i] < 8 ? x : y).lane[lanes.lane[i] % 8]);
}
