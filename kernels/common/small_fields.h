// What kernels of one limb share: batches on whole registers of AVX2, NEON or WASM SIMD, and the last step of a chain.
//
// The includer defines mont_mul(), multiply_lanes() and square_lanes().
#pragma once
#ifdef __x86_64__
#define VECTOR_LANES 4
#else
#define VECTOR_LANES 2
#endif
#include "common/vector.h"

// A whole register, as column_t is: in words of 32 bits, and in limbs.
typedef uint32_t words_t __attribute__((vector_size(sizeof(column_t))));
typedef limb_t lanes_t __attribute__((vector_size(sizeof(column_t))));

// The products of all of a register's words: the even and the odd ones on x86, and elsewhere the low and the high.
typedef struct {
  column_t first, second;
} products_t;

#if defined(__x86_64__)
#include <immintrin.h>

// The high half of each lane. Shuffles have ports that neither shift nor multiply on some CPUs.
INLINE digit_t narrow_high(column_t x) {
  digit_t swapped;
  __asm__("vpshufd $0xb1, %1, %0" : "=x"(swapped) : "x"(x));
  return swapped;
}

INLINE products_t products(words_t x, words_t y) {
  return (products_t){multiply(x, y), multiply(narrow_high((column_t)x), narrow_high((column_t)y))};
}

INLINE words_t high_words(products_t t) {
  return (words_t)_mm256_blend_epi32((__m256i)narrow_high(t.first), (__m256i)t.second, 0xaa);
}

INLINE words_t least(words_t x, words_t y) { return (words_t)_mm256_min_epu32((__m256i)x, (__m256i)y); }

#else
INLINE digit_t narrow_high(column_t x) { return narrow(x >> 32); }

INLINE words_t high_words(products_t t) {
  return __builtin_shufflevector((words_t)t.first, (words_t)t.second, 1, 3, 5, 7);
}

#ifdef __wasm__
INLINE products_t products(words_t x, words_t y) { return (products_t){EXTMUL("low", x, y), EXTMUL("high", x, y)}; }

INLINE words_t least(words_t x, words_t y) { return __builtin_elementwise_min(x, y); }

#else
INLINE products_t products(words_t x, words_t y) {
  return (products_t){vmull_u32(vget_low_u32(x), vget_low_u32(y)), vmull_high_u32(x, y)};
}

INLINE words_t least(words_t x, words_t y) { return vminq_u32(x, y); }
#endif
#endif

// x - y, plus the modulus if that is negative.
INLINE uint64_t subtract_modulo(uint64_t x, uint64_t y, uint64_t modulus) {
#ifdef __x86_64__
  uint64_t raised = x + modulus;  // x comes before y, so both differences are ready at once.
  __asm__("sub %[y], %[raised] \n sub %[y], %[x] \n cmovc %[raised], %[x]"
          : [x] "+&r"(x), [raised] "+&r"(raised)
          : [y] "r"(y)
          : "cc");
  return x;
#else
  uint64_t borrows = -(uint64_t)(x < y);
  __asm__("" : "+r"(borrows));  // So that it stays a mask.
  return x - y + (modulus & borrows);
#endif
}

INLINE lanes_t multiply_lanes(lanes_t x, lanes_t y);
INLINE lanes_t square_lanes(lanes_t x);

INLINE void run_batch(element_t *z, const element_t *x, const element_t *y, size_t count, int squares) {
  enum { WIDTH = sizeof(lanes_t) / sizeof(limb_t), REGISTERS = 2 };
  size_t i = 0;
  _Pragma("GCC unroll 1") for (; i < count - count % (REGISTERS * WIDTH); i += REGISTERS * WIDTH) {
    lanes_t results[REGISTERS];
    UNROLLED for (int k = 0; k < REGISTERS; k++) {
      lanes_t x_lanes, y_lanes;
      __builtin_memcpy(&x_lanes, x + i + k * WIDTH, sizeof(lanes_t));
      __builtin_memcpy(&y_lanes, y + i + k * WIDTH, sizeof(lanes_t));
      results[k] = squares ? square_lanes(x_lanes) : multiply_lanes(x_lanes, y_lanes);
    }
    UNROLLED for (int k = 0; k < REGISTERS; k++) __builtin_memcpy(z + i + k * WIDTH, results + k, sizeof(lanes_t));
  }
  _Pragma("GCC unroll 1") for (; i < count; i++) mont_mul(z[i], x[i], y[i]);
}

void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  run_batch(z, x, y, count, 0);
}

void mont_sqr_batch(element_t *z, const element_t *x, size_t count) { run_batch(z, x, x, count, 1); }
