// Four numbers at a time, between 64-bit limbs in memory and digits in the lanes of AVX2 vectors.
// The manifest gives DIGITS and DIGIT_BITS, which is from 33 to 52. Nothing here needs more than 8-byte alignment.
#pragma once
#include "common/adx_rounds.h"

#define VECTOR_LANES 4
#define DIGIT_MASK ((UINT64_C(1) << DIGIT_BITS) - 1)

typedef double real_t __attribute__((vector_size(8 * VECTOR_LANES)));
typedef uint64_t word_t __attribute__((vector_size(8 * VECTOR_LANES)));

// From 2^52 to 2^53 doubles lie 1 apart, so there a double's bits count in step with its value.
#define UNITS 0x1p52
#define UNITS_BITS (UINT64_C(0x433) << 52)

INLINE real_t broadcast(double x) { return (real_t){x, x, x, x}; }

// The low digit of each lane, as a double.
INLINE real_t low_digit(word_t x) { return (real_t)((x & DIGIT_MASK) | UNITS_BITS) - UNITS; }

// At least a digit's worth of the limbs x, which may be vectors, from bit `start` up. Needs -64 < start < 64n.
#define BITS_FROM(x, start)                                                     \
  ({                                                                            \
    const int at = ((start) + 64) / 64 - 1, by = ((start) + 64) % 64;           \
    __typeof__(x[0] + 0) bits = {0};                                            \
    if (at >= 0) bits = x[at] >> by;                                            \
    if (by + DIGIT_BITS > 64 && at + 1 < LIMBS) bits |= x[at + 1] << (64 - by); \
    bits;                                                                       \
  })

// Digit j of a constant.
INLINE uint64_t digit_of(const limb_t x[LIMBS], int j) { return BITS_FROM(x, DIGIT_BITS * j) & DIGIT_MASK; }

// Limbs are transposed in pairs. If n is odd, the last two pairs overlap.
typedef limb_t pair_t[2];
INLINE int pair_from(int j) { return j + 1 < LIMBS ? j : j - 1; }

// A vector of two pairs. These are assembly, so that every compiler makes the same of them.
INLINE word_t load_pairs(const limb_t *low, const limb_t *high) {
  word_t x;
  __asm__("vmovdqu %1, %x0 \n vinserti128 $1, %2, %0, %0"
          : "=x"(x)
          : "m"(*(const pair_t *)low), "m"(*(const pair_t *)high));
  return x;
}

INLINE void store_pairs(limb_t *low, limb_t *high, word_t x) {
  __asm__("vmovdqu %x2, %0 \n vextracti128 $1, %2, %1" : "=m"(*(pair_t *)low), "=m"(*(pair_t *)high) : "x"(x));
}

// z[0] = the first limbs of the pairs in x and y, taken in turn, and z[1] = their second limbs. It is its own inverse.
INLINE void transpose(word_t z[2], word_t x, word_t y) {
  __asm__("vpunpcklqdq %3, %2, %0 \n vpunpckhqdq %3, %2, %1" : "=&x"(z[0]), "=x"(z[1]) : "x"(x), "x"(y));
}

// Lane i of the digits = x[i] * 2^shift, which must fit.
INLINE void load_digits(real_t digits[DIGITS], const element_t x[VECTOR_LANES], int shift) {
  word_t limbs[LIMBS];
  FLAT for (int next = 0; next < LIMBS; next += 2) {
    const int j = pair_from(next);
    transpose(&limbs[j], load_pairs(&x[0][j], &x[2][j]), load_pairs(&x[1][j], &x[3][j]));
  }
  FLAT for (int j = 0; j < DIGITS; j++) digits[j] = low_digit(BITS_FROM(limbs, DIGIT_BITS * j - shift));
}

// z[i] = lane i of the digits, which must be below R. Any bits above a digit's own are ignored.
INLINE void store_digits(element_t z[VECTOR_LANES], const word_t digits[DIGITS]) {
  word_t limbs[LIMBS + 1] = {0};
  FLAT for (int j = 0; j < DIGITS; j++) {
    const int at = DIGIT_BITS * j / 64, by = DIGIT_BITS * j % 64;
    limbs[at] |= (digits[j] & DIGIT_MASK) << by;
    if (by + DIGIT_BITS > 64) limbs[at + 1] |= (digits[j] & DIGIT_MASK) >> (64 - by);
  }
  FLAT for (int next = 0; next < LIMBS; next += 2) {
    const int j = pair_from(next);
    word_t pairs[2];
    transpose(pairs, limbs[j], limbs[j + 1]);
    store_pairs(&z[0][j], &z[2][j], pairs[0]);
    store_pairs(&z[1][j], &z[3][j], pairs[1]);
  }
}
