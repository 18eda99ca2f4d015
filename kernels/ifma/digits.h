// Moves eight elements between memory and digits. A vector holds the same limb, or the same digit, of all eight.
#pragma once
#include "instructions.h"

#define GROUP 8
#define DIGIT_BITS 52
#define DIGIT_MASK ((UINT64_C(1) << DIGIT_BITS) - 1)

// Unrolls a loop in gcc too.
#define FLAT _Pragma("GCC unroll 16")

// As cards are shuffled. Of 8n words, it moves the one at i to 2i mod (8n - 1).
INLINE void zip(lanes_t v[LIMBS]) {
  const lanes_t lower = {0, 8, 1, 9, 2, 10, 3, 11}, upper = {4, 12, 5, 13, 6, 14, 7, 15};
  lanes_t zipped[LIMBS];
  FLAT for (int j = 0; j < LIMBS; j++) zipped[j] = pick(v[j / 2], v[(LIMBS + j) / 2], j % 2 ? upper : lower);
  FLAT for (int j = 0; j < LIMBS; j++) v[j] = zipped[j];
}

// Undoes that.
INLINE void unzip(lanes_t v[LIMBS]) {
  const lanes_t even = {0, 2, 4, 6, 8, 10, 12, 14}, odd = {1, 3, 5, 7, 9, 11, 13, 15};
  lanes_t unzipped[LIMBS];
  FLAT for (int j = 0; j < LIMBS; j += 2) {
    unzipped[j / 2] = pick(v[j], v[j + 1], even);
    unzipped[(LIMBS + j) / 2] = pick(v[j], v[j + 1], odd);
  }
  FLAT for (int j = 0; j < LIMBS; j++) v[j] = unzipped[j];
}

// Transposing moves the word at i to 8i mod (8n - 1). That is three zips, or for four limbs two unzips.
INLINE void load_limbs(lanes_t limbs[LIMBS], const element_t *from) {
  FLAT for (int j = 0; j < LIMBS; j++) __builtin_memcpy(&limbs[j], (const char *)from + 64 * j, 64);
  if (LIMBS == 4) unzip(limbs), unzip(limbs);
  if (LIMBS != 4) zip(limbs), zip(limbs), zip(limbs);
}

INLINE void store_limbs(element_t *to, lanes_t limbs[LIMBS]) {
  if (LIMBS == 4) zip(limbs), zip(limbs);
  if (LIMBS != 4) unzip(limbs), unzip(limbs), unzip(limbs);
  FLAT for (int j = 0; j < LIMBS; j++) __builtin_memcpy((char *)to + 64 * j, &limbs[j], 64);
}

// The digits of the number times 2^shift. Each has junk above its 52 bits, which products ignore.
INLINE void split_limbs(lanes_t digits[DIGITS], const lanes_t limbs[LIMBS], int shift) {
  FLAT for (int i = 0; i < DIGITS; i++) {
    const int start = DIGIT_BITS * i - shift + LIMB_BITS, next = start / LIMB_BITS, bit = start % LIMB_BITS;
    lanes_t word = next > 0 ? limbs[next - 1] : broadcast(0);
    if (bit + DIGIT_BITS > LIMB_BITS)
      word = overlay(word, next < LIMBS ? limbs[next] : broadcast(0), ~(LIMB_MASK << bit));
    digits[i] = rotate_right(word, bit);
  }
}

// It ignores whatever a digit has above its 52 bits, and the number above R.
INLINE void join_digits(lanes_t limbs[LIMBS], const lanes_t digits[DIGITS]) {
  FLAT for (int i = 0; i < DIGITS; i++) {
    const int j = DIGIT_BITS * i / LIMB_BITS, bit = DIGIT_BITS * i % LIMB_BITS;
    const lanes_t placed = rotate_right(digits[i], -bit & (LIMB_BITS - 1));
    limbs[j] = bit ? overlay(limbs[j], placed, LIMB_MASK << bit) : placed;
    if (bit + DIGIT_BITS > LIMB_BITS && j + 1 < LIMBS) limbs[j + 1] = placed;
  }
}
