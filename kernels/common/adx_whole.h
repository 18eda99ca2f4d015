// The whole product and square of four limbs, on x86-64 with BMI2 and ADX.
//
// A limb that was just stored is fetched by mov. Zen 3 then hands it over at once, where mulx would wait 6 cycles.
#pragma once
#include "common/adx_rows.h"

// clang-format off
// t[1..6] = the sum of x[i] * x[j] * D^(i+j), for i < j.
INLINE void set_cross_products(limb_t t[8], const limb_t x[4]) {
  limb_t low;
  __asm__ volatile("mov %[x0], %%rdx           \n"
                   "mulx %[x1], %[t1], %[t2]   \n"
                   "mulx %[x2], %[low], %[t3]  \n"
                   "add %[low], %[t2]          \n"
                   "mulx %[x3], %[low], %[t4]  \n"
                   "adc %[low], %[t3]          \n"
                   "adc $0, %[t4]              \n"

                   "mov %[x1], %%rdx           \n"
                   "xor %k[t5], %k[t5]         \n"
                   "mulx %[x2], %[low], %[t6]  \n"
                   "adox %[low], %[t3]         \n"
                   "adcx %[t6], %[t4]          \n"
                   "mulx %[x3], %[low], %[t6]  \n"
                   "adox %[low], %[t4]         \n"
                   "adcx %[t6], %[t5]          \n"
                   "adox %[zero], %[t5]        \n"

                   "mov %[x2], %%rdx           \n"
                   "mulx %[x3], %[low], %[t6]  \n"
                   "add %[low], %[t5]          \n"
                   "adc $0, %[t6]"
                   : EACH_OF_6(WRITES_T) [low] "=&r"(low)
                   : [x0] "m"(x[0]), [x1] "r"(x[1]), [x2] "r"(x[2]), [x3] "r"(x[3]), [zero] "m"(ZERO)
                   : "rdx", "cc");
}

// Doubling carries on CF, and the squares on OF.
#define SQUARE_OF(j)                   \
  "mov %[v" #j "], %%rdx           \n" \
  "mulx %%rdx, %[low], %[high]     \n"
#define DOUBLE_AND_ADD(half, j)        \
  "adcx " T(j) ", " T(j) "         \n" \
  "adox %[" #half "], " T(j) "     \n"

// t = v^2.
INLINE void square_whole(limb_t t[8], const limb_t v[4]) {
  limb_t low, high;
  set_cross_products(t, v);
  __asm__ volatile("xor %k[t7], %k[t7]  \n"
                   SQUARE_OF(0) "mov %[low], %[t0] \n" DOUBLE_AND_ADD(high, 1)
                   SQUARE_OF(1) DOUBLE_AND_ADD(low, 2) DOUBLE_AND_ADD(high, 3)
                   SQUARE_OF(2) DOUBLE_AND_ADD(low, 4) DOUBLE_AND_ADD(high, 5)
                   SQUARE_OF(3) DOUBLE_AND_ADD(low, 6) DOUBLE_AND_ADD(high, 7)
                   : EACH_OF_6(UPDATES_T) [t0] "=&r"(t[0]), [t7] "=&r"(t[7]), [low] "=&r"(low), [high] "=&r"(high)
                   : EACH_OF_4(IN_MEMORY) "i"(0)
                   : "rdx", "cc");
}
// clang-format on

// t = x*y.
INLINE void multiply_whole(limb_t t[2 * LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  set_row(t, x, y[0]);
  FLAT for (int i = 1; i < LIMBS; i++) {
    t[i + LIMBS] = 0;
    add_row(t + i, x, y[i]);
  }
}
