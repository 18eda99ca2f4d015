// The vector instructions, on eight lanes of 64 bits.
//
// They are volatile assembly, so that every compiler keeps the choice and the order that kernel.c makes. Intel's cores
// run 512-bit products and shifts on port 0 alone, and shuffles on port 5. So nothing here is a shift.
#pragma once
#include "common/limbs.h"

typedef uint64_t lanes_t __attribute__((vector_size(64)));

#define EACH_BYTE UINT64_C(0x0101010101010101)

INLINE lanes_t broadcast(uint64_t word) { return (lanes_t){word, word, word, word, word, word, word, word}; }

INLINE lanes_t add(lanes_t x, lanes_t y) {
  __asm__ volatile("vpaddq %2, %1, %0" : "=v"(x) : "v"(x), "v"(y));
  return x;
}

// sum + the low or the high 52 bits of x*y. Only the low 52 bits of x and y count.
INLINE lanes_t add_low(lanes_t sum, lanes_t x, lanes_t y) {
  __asm__ volatile("vpmadd52luq %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
  return sum;
}

INLINE lanes_t add_high(lanes_t sum, lanes_t x, lanes_t y) {
  __asm__ volatile("vpmadd52huq %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
  return sum;
}

// The same, where y is one word for all lanes. It stays in memory, and takes no register.
INLINE lanes_t add_low_by(lanes_t sum, lanes_t x, const uint64_t *y) {
  __asm__ volatile("vpmadd52luq %2%{1to8%}, %1, %0" : "+v"(sum) : "v"(x), "m"(*y));
  return sum;
}

INLINE lanes_t add_high_by(lanes_t sum, lanes_t x, const uint64_t *y) {
  __asm__ volatile("vpmadd52huq %2%{1to8%}, %1, %0" : "+v"(sum) : "v"(x), "m"(*y));
  return sum;
}

// Bit i says whether x < y in lane i.
INLINE uint16_t are_less(lanes_t x, lanes_t y) {
  uint16_t chosen;
  __asm__ volatile("vpcmpltuq %2, %1, %0" : "=Yk"(chosen) : "v"(x), "v"(y));
  return chosen;
}

// x + y in the chosen lanes, and x in the others.
INLINE lanes_t add_where(uint16_t chosen, lanes_t x, const uint64_t *y) {
  __asm__ volatile("vpaddq %1%{1to8%}, %0, %0%{%2%}" : "+v"(x) : "m"(*y), "Yk"(chosen));
  return x;
}

// x, with the bits of y wherever the mask is set.
INLINE lanes_t overlay(lanes_t x, lanes_t y, uint64_t mask) {
  __asm__ volatile("vpternlogq $0xd8, %2, %1, %0" : "+v"(x) : "v"(y), "v"(broadcast(mask)));
  return x;
}

// For vpmultishiftqb: the bit that each byte of its result starts at, mod 64.
INLINE lanes_t rotation(int bits) { return broadcast(UINT64_C(0x3830282018100800) + EACH_BYTE * bits); }

INLINE lanes_t rotate_right(lanes_t x, int bits) {
  if (bits) __asm__ volatile("vpmultishiftqb %2, %1, %0" : "=v"(x) : "v"(rotation(bits)), "v"(x));
  return x;
}

// x >> 52, for x below 2^60.
INLINE lanes_t carry_of(lanes_t x) {
  __asm__ volatile("vpmultishiftqb %2, %1, %0%{%3%}%{z%}" : "=v"(x) : "v"(rotation(52)), "v"(x), "Yk"(EACH_BYTE));
  return x;
}

// Lanes 0 to 7 are those of x, and 8 to 15 those of y.
INLINE lanes_t pick(lanes_t x, lanes_t y, lanes_t lanes) {
  __asm__ volatile("vpermt2q %2, %1, %0" : "+v"(x) : "v"(lanes), "v"(y));
  return x;
}
