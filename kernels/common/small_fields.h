// What kernels of one limb share: whole vector registers, and the last step of a scalar product.
#pragma once
#if defined(__AVX512F__)
#define VECTOR_LANES 8
#elif defined(__x86_64__)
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
  __asm__("vpshufd $0xb1, %1, %0" : "=v"(swapped) : "v"(x));
  return swapped;
}

INLINE products_t products(words_t x, words_t y) {
  return (products_t){multiply(x, y), multiply(narrow_high((column_t)x), narrow_high((column_t)y))};
}

#ifdef __AVX512F__
// The even words of one and the odd words of another.
INLINE words_t blend(column_t even, column_t odd) {
  return (words_t)_mm512_mask_blend_epi32(0xaaaa, (__m512i)even, (__m512i)odd);
}

INLINE words_t high_words(products_t t) {
  return (words_t)_mm512_mask_shuffle_epi32((__m512i)t.second, 0x5555, (__m512i)t.first, _MM_PERM_CDAB);
}

INLINE words_t least(words_t x, words_t y) { return (words_t)_mm512_min_epu32((__m512i)x, (__m512i)y); }

#else
INLINE words_t blend(column_t even, column_t odd) {
  return (words_t)_mm256_blend_epi32((__m256i)even, (__m256i)odd, 0xaa);
}

INLINE words_t high_words(products_t t) { return blend((column_t)narrow_high(t.first), t.second); }

INLINE words_t least(words_t x, words_t y) { return (words_t)_mm256_min_epu32((__m256i)x, (__m256i)y); }
#endif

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

// As opaque(), for limbs of either size.
INLINE uint64_t opaque_long(uint64_t x) {
  __asm__("" : "+r"(x));
  return x;
}

// x + late - y, plus the modulus if that is negative. x is the first to be ready, so it takes the modulus meanwhile.
INLINE uint64_t subtract_modulo(uint64_t x, uint64_t late, uint64_t y, uint64_t modulus) {
  uint64_t sum = x + late;
#ifdef __x86_64__
  uint64_t raised = opaque_long(x + modulus) + late;
  __asm__("sub %[y], %[raised] \n sub %[y], %[sum] \n cmovc %[raised], %[sum]"
          : [sum] "+&r"(sum), [raised] "+&r"(raised)
          : [y] "r"(y)
          : "cc");
  return sum;
#else
  return sum - y + (modulus & opaque_long(-(uint64_t)(sum < y)));
#endif
}
