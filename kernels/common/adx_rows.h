// Rows on x86-64 with BMI2 and ADX: a number times the limb in rdx. D is 2^64, and n is LIMBS.
//
// The manifest gives:
//   PADDED     whether a nop follows each product
//   ONE_CHAIN  whether rows take add and adc, and not adcx and adox. It may be left out
#pragma once
#include "common/each_limb.h"
#include "common/limbs.h"

// Unrolls a loop in gcc too. Every index below must become a constant.
#define FLAT _Pragma("GCC unroll 16")

static const limb_t ZERO = 0;  // adcx and adox take no immediates.

// clang-format off
#define IN_MEMORY(j, next) [v##j] "m"(v[j]),
#define UPDATES_LIMB(j, next) [t##j] "+&r"(t[j]),
#define NUMBER(macro) STRING(macro)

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

// The products at even limbs do not overlap, so one chain adds them all, and then another adds the odd ones. Intel
// runs whatever reads a carry on two ports only, and such a row has 2n - 1 of those where two chains have 2n + 1.
#define ADD_PRODUCT_OF_PARITY(j, next)              \
  ".if (" #j " & 1) == \\parity                 \n" \
  "  mulx %[v" #j "], %[low], %[high]           \n" \
  "  .if " #j " < 2                             \n" \
  "    add %[low], " T(j) "                     \n" \
  "  .else                                      \n" \
  "    adc %[low], " T(j) "                     \n" \
  "  .endif                                     \n" \
  "  adc %[high], " T(next) "                   \n" \
  ".endif                                       \n"
#define CARRY_INTO_TOP(length)                      \
  ".if (" STRING(length) " & 1) == \\parity && " STRING(length) " > 1 \n" \
  "  adc $0, " T(length) "                      \n" \
  ".endif                                       \n"
#define EACH_PARITY(code) ".irp parity, 0, 1 \n" code ".endr \n"

#if ONE_CHAIN
#define ADD_PRODUCTS(length) EACH_PARITY(EACH_OF_##length(ADD_PRODUCT_OF_PARITY) CARRY_INTO_TOP(length))
#else
#define ADD_PRODUCTS(length) "xor %k[low], %k[low] \n" EACH_OF_##length(ADD_PRODUCT) "adox %[zero], " T(length)
#endif
#define ADD_ROW(length, ...)                                                                                  \
  __asm__ volatile(ADD_PRODUCTS(length)                                                                       \
                   : EACH_OF_##length(UPDATES_T) [t0] "+&r"(t[0]), [low] "=&r"(low), [high] "=&r"(high)       \
                   : __VA_ARGS__, [zero] "m"(ZERO) : "cc")
#define ADD_WHOLE_ROW(length, ...) ADD_ROW(length, __VA_ARGS__)  // Expands its length first.

// t[0..n] = k * v.
INLINE void set_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], limb_t k) {
  limb_t low;
  SET_ROW(EACH_LIMB(IN_MEMORY) "d"(k));
}

// High halves go to t[n] and a spare register by turns, so that the last lands in t[n].
#define SCALE_INTO(j, here, before)                 \
  "mulx " T(j) ", " T(j) ", " here "            \n" \
  ".if " #j " == 1                              \n" \
  "  add " before ", " T(j) "                   \n" \
  ".elseif " #j " > 1                           \n" \
  "  adc " before ", " T(j) "                   \n" \
  ".endif                                       \n"
#define SCALE_LIMB(j, next)                         \
  ".if (" NUMBER(LIMBS) " - " #j ") & 1         \n" \
     SCALE_INTO(j, T(LIMBS), "%[high]")             \
  ".else                                        \n" \
     SCALE_INTO(j, "%[high]", T(LIMBS))             \
  ".endif                                       \n"

// t[0..n] = k * t[0..n).
INLINE void scale_row(limb_t t[LIMBS + 1], limb_t k) {
  limb_t high;
  __asm__ volatile(EACH_LIMB(SCALE_LIMB)
                   "adc $0, " T(LIMBS)
                   : EACH_LIMB(UPDATES_LIMB) [JOIN(t, LIMBS)] "=&r"(t[LIMBS]), [high] "=&r"(high)
                   : "d"(k) : "cc");
}

// t[0..n] += k * v. The sum must fit.
INLINE void add_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], limb_t k) {
  limb_t low, high;
  ADD_WHOLE_ROW(LIMBS, EACH_LIMB(IN_MEMORY) "d"(k));
}
// clang-format on
