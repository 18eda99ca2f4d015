// Arithmetic on full limbs, of 32 or 64 bits. D is 2^LIMB_BITS, and n is LIMBS. Nothing here branches on a value.
#pragma once
#include "kernel.h"

#if LIMB_BITS == 64 && defined(__clang__)
typedef unsigned _BitInt(128) wide_t;  // ARMv7 has no __int128.
#elif LIMB_BITS == 64
typedef unsigned __int128 wide_t;
#else
typedef uint64_t wide_t;
#endif

// Whether the target has a carry flag and registers of exactly one limb.
#if defined(__wasm__)
#define NATIVE_LIMBS 0
#else
#define NATIVE_LIMBS (LIMB_BITS == __INTPTR_WIDTH__)
#endif

#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define CLANG_HINT(text) _Pragma(text)
#else
#define CLANG_HINT(text)  // g++ would warn of it, whatever a pragma says.
#endif
#define UNROLLED CLANG_HINT("unroll")

// For the outer loop of a nest, whose unrolled code grows as n^2 and soon leaves the instruction cache.
#define IS_SMALL (LIMBS <= (LIMB_BITS > __INTPTR_WIDTH__ ? 6 : 12))
#if IS_SMALL
#define UNROLLED_IF_SMALL UNROLLED
#else
#define UNROLLED_IF_SMALL CLANG_HINT("nounroll")
#endif

// Returns x, and hides from the compiler what it is. A mask that it cannot see through stays a mask.
INLINE limb_t opaque(limb_t x) {
  __asm__("" : "+r"(x));
  return x;
}

// Returns the low limb of x*y + addend + *carry, and leaves the high limb in *carry.
// It cannot overflow: (D-1)^2 + 2(D-1) = D^2 - 1.
INLINE limb_t multiply_add(limb_t x, limb_t y, limb_t addend, limb_t *carry) {
#if LIMB_BITS > __INTPTR_WIDTH__
  // The same step four times over on half limbs. A wide_t product would be a library call.
  const uint64_t x0 = (uint32_t)x, x1 = x >> 32, y0 = (uint32_t)y, y1 = y >> 32;
  const uint64_t low = x0 * y0 + (uint32_t)addend + (uint32_t)*carry;
  const uint64_t cross = x1 * y0 + (addend >> 32) + (low >> 32);
  const uint64_t middle = x0 * y1 + (uint32_t)cross + (*carry >> 32);
  *carry = x1 * y1 + (cross >> 32) + (middle >> 32);
  return middle << 32 | (uint32_t)low;
#elif LIMB_BITS == 64
  // Each carry is absorbed at once. Left to itself, clang holds flags across multiplications, by saving them.
  const wide_t product = (wide_t)x * y;
  limb_t low = (limb_t)product, high = (limb_t)(product >> LIMB_BITS);
  high = opaque(high + __builtin_add_overflow(low, addend, &low));
  *carry = opaque(high + __builtin_add_overflow(low, *carry, &low));
  return low;
#elif defined(__arm__)
  // ARMv7 has this very step as an instruction, which clang often misses.
  __asm__("umaal %0, %1, %2, %3" : "+r"(addend), "+r"(*carry) : "r"(x), "r"(y));
  return addend;
#else
  const wide_t sum = (wide_t)x * y + addend + *carry;
  *carry = (limb_t)(sum >> LIMB_BITS);
  return (limb_t)sum;
#endif
}

// Returns the low limb of x + y + *carry. *carry is 0 or 1, before and after.
INLINE limb_t add_carry(limb_t x, limb_t y, limb_t *carry) {
#if LIMB_BITS == 64 && __has_builtin(__builtin_addcll)
  unsigned long long out;
  const limb_t sum = __builtin_addcll(x, y, *carry, &out);
  *carry = out;
  return sum;
#else
  const wide_t sum = (wide_t)x + y + *carry;
  *carry = (limb_t)(sum >> LIMB_BITS);
  return (limb_t)sum;
#endif
}

// Returns the low limb of x - y - *borrow. *borrow is 0 or 1, before and after.
INLINE limb_t subtract_borrow(limb_t x, limb_t y, limb_t *borrow) {
#if LIMB_BITS == 64 && __has_builtin(__builtin_addcll)
  unsigned long long out;
  const limb_t difference = __builtin_subcll(x, y, *borrow, &out);
  *borrow = out;
  return difference;
#else
  const wide_t difference = (wide_t)x - y - *borrow;
  *borrow = (limb_t)(difference >> LIMB_BITS) & 1;
  return (limb_t)difference;
#endif
}
