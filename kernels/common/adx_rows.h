// Rows on x86-64 with BMI2 and ADX: a number times the limb in rdx. D is 2^64, and n is LIMBS.
//
// The manifest gives PADDED: whether a nop follows each product.
#pragma once
#include "common/each_limb.h"
#include "common/limbs.h"

// Unrolls a loop in gcc too. Every index below must become a constant.
#define FLAT _Pragma("GCC unroll 16")

static const limb_t ZERO = 0;  // adcx and adox take no immediates.

// clang-format off
#define IN_MEMORY(j, next) [v##j] "m"(v[j]),

// With nothing to add to, one carry chain is enough. Rows are volatile, to keep their order.
#define SET_PRODUCT(j, next)                        \
  ".if " #j " == 0                              \n" \
  "  mulx %[v0], %[t0], %[t1]                   \n" \
  ".else                                        \n" \
  "  mulx %[v" #j "], %[low], " T(next) "       \n" \
  "  adc %[low], " T(j) "                       \n" \
  ".endif                                       \n"
#define SET_ROW(...)                                                                  \
  __asm__ volatile("xor %k[low], %k[low]  \n"                                         \
                   EACH_LIMB(SET_PRODUCT)                                             \
                   "adc $0, " T(LIMBS)                                                \
                   : EACH_LIMB(WRITES_T) [t0] "=&r"(t[0]), [low] "=&r"(low)           \
                   : __VA_ARGS__ : "cc")

// Zen 3 starts a product every 1.5 cycles when they come back to back, but every 1.25 with a nop between them.
#if PADDED
#define PADDING "nop \n"
#else
#define PADDING
#endif

// Low halves carry on OF, and high halves on CF.
#define ADD_PRODUCT(j, next)                        \
  "mulx %[v" #j "], %[low], %[high]             \n" \
  "adox %[low], " T(j) "                        \n" \
  "adcx %[high], " T(next) "                    \n" \
  PADDING
#define ADD_ROW(length, ...)                                                                                  \
  __asm__ volatile("xor %k[low], %k[low]  \n"                                                                 \
                   EACH_OF_##length(ADD_PRODUCT)                                                              \
                   "adox %[zero], " T(length)                                                                 \
                   : EACH_OF_##length(UPDATES_T) [t0] "+&r"(t[0]), [low] "=&r"(low), [high] "=&r"(high)       \
                   : __VA_ARGS__, [zero] "m"(ZERO) : "cc")
#define ADD_WHOLE_ROW(length, ...) ADD_ROW(length, __VA_ARGS__)  // Expands its length first.

// t[0..n] = k * v.
INLINE void set_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], limb_t k) {
  limb_t low;
  SET_ROW(EACH_LIMB(IN_MEMORY) "d"(k));
}

// t[0..n] += k * v. The sum must fit.
INLINE void add_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], limb_t k) {
  limb_t low, high;
  ADD_WHOLE_ROW(LIMBS, EACH_LIMB(IN_MEMORY) "d"(k));
}
// clang-format on
