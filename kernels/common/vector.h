// The 32 x 32 -> 64-bit vector multiply of NEON, SSE2, AVX2, AVX-512 and WASM SIMD, behind one interface.
// Both types take C's operators, lane by lane. ARMv7 and SSE2 have two lanes; the others have two or more.
#pragma once
#include "common/limbs.h"

// A kernel that works on one product at a time spreads it over two lanes.
#ifndef VECTOR_LANES
#define VECTOR_LANES (LANES > 1 ? LANES : 2)
#endif

// x86 multiplies the even words of a register and ignores the odd ones. The others want theirs side by side.
#ifdef __x86_64__
#define DIGIT_STRIDE 2
#else
#define DIGIT_STRIDE 1
#endif

typedef uint32_t digit_t __attribute__((vector_size(4 * DIGIT_STRIDE * VECTOR_LANES)));  // 32 bits a lane
typedef uint64_t column_t __attribute__((vector_size(8 * VECTOR_LANES)));                // 64 bits a lane

#define LANE(digits, lane) (digits)[DIGIT_STRIDE * (lane)]

// The low half of each lane.
INLINE digit_t narrow(column_t x) {
#ifdef __x86_64__
  return (digit_t)x;
#else
  return __builtin_convertvector(x, digit_t);
#endif
}

INLINE digit_t broadcast(uint32_t x) { return (digit_t){0} + x; }

#if VECTOR_LANES == 2
INLINE digit_t pair(uint32_t first, uint32_t second) {
  digit_t digits = {0};
  LANE(digits, 0) = first, LANE(digits, 1) = second;
  return digits;
}
#endif

// multiply(x, y) is the full product in each lane. On x86 and WASM it is assembly: clang reads the intrinsic as a
// 64-bit multiply of extended operands, and emits just that, at thrice the cost, once it folds or hoists an extension.
#if defined(__ARM_NEON)
#include <arm_neon.h>

INLINE column_t multiply(digit_t x, digit_t y) {
#if VECTOR_LANES == 2
  return vmull_u32(x, y);
#else
  return __builtin_shufflevector(vmull_u32(vget_low_u32(x), vget_low_u32(y)), vmull_high_u32(x, y), 0, 1, 2, 3);
#endif
}

#elif defined(__wasm__)
typedef uint64_t v128_t __attribute__((vector_size(16)));

#define EXTMUL(half, x, y)                                                               \
  ({                                                                                     \
    v128_t product;                                                                      \
    __asm__("local.get %1\n local.get %2\n i64x2.extmul_" half "_i32x4_u\n local.set %0" \
            : "=r"(product)                                                              \
            : "r"(x), "r"(y));                                                           \
    product;                                                                             \
  })

INLINE column_t multiply(digit_t x, digit_t y) {
#if VECTOR_LANES == 2
  return EXTMUL("low", __builtin_shufflevector(x, x, 0, 1, -1, -1), __builtin_shufflevector(y, y, 0, 1, -1, -1));
#else
  return __builtin_shufflevector(EXTMUL("low", x, y), EXTMUL("high", x, y), 0, 1, 2, 3);
#endif
}

#else
INLINE column_t multiply(digit_t x, digit_t y) {
  column_t product;
#ifdef __AVX2__
  __asm__("vpmuludq %2, %1, %0" : "=v"(product) : "v"(x), "v"(y));
#else
  __asm__("pmuludq %2, %0" : "=x"(product) : "%0"((column_t)x), "x"(y));
#endif
  return product;
}
#endif
