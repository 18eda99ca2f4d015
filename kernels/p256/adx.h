// The parts of kernel.c, on mulx, adcx and adox.
#pragma once
#include "common/adx_whole.h"

// clang-format off
// t = (t + m*p) / D, for m = t[0]. Shifts are faster here than a second multiplication.
INLINE void step(limb_t t[LIMBS]) {
  limb_t m = t[0], low, high;
  __asm__ volatile("mulx %[p3], %[low], %[high]  \n"
                   "shl $32, %[t0]               \n"
                   "shr $32, %%rdx               \n"
                   "add %[t0], %[t1]             \n"
                   "adc %%rdx, %[t2]             \n"
                   "adc %[low], %[t3]            \n"
                   "adc $0, %[high]"
                   : EACH_OF_3(UPDATES_T) [t0] "+&r"(t[0]), "+&d"(m), [low] "=&r"(low), [high] "=&r"(high)
                   : [p3] "m"(MODULUS[3])
                   : "cc");
  t[0] = t[1], t[1] = t[2], t[2] = t[3], t[3] = high;
}

#define COPY_SUM(j, next) "mov " T(j) ", " U(j) " \n"
#define KEEP_UNLESS_BORROWED(j, next) "cmovnc " U(j) ", " T(j) " \n"

// z = t + u mod p. The sum must be below 2p. Overwrites t and u.
INLINE void add_halves(limb_t z[LIMBS], limb_t t[LIMBS], limb_t u[LIMBS]) {
  limb_t top = 0;
  __asm__ volatile("add %[u0], %[t0]  \n"
                   "adc %[u1], %[t1]  \n"
                   "adc %[u2], %[t2]  \n"
                   "adc %[u3], %[t3]  \n"
                   "adc $0, %[top]    \n"
                   EACH_LIMB(COPY_SUM)
                   "sub $-1, %[u0]    \n"
                   "sbb %[p1], %[u1]  \n"
                   "sbb $0, %[u2]     \n"
                   "sbb %[p3], %[u3]  \n"
                   "sbb $0, %[top]    \n"
                   EACH_LIMB(KEEP_UNLESS_BORROWED)
                   : EACH_OF_3(UPDATES_T) EACH_LIMB(UPDATES_U) [t0] "+&r"(t[0]), [top] "+&r"(top)
                   : [p1] "m"(MODULUS[1]), [p3] "m"(MODULUS[3])
                   : "cc");
  FLAT for (int j = 0; j < LIMBS; j++) z[j] = t[j];
}
// clang-format on
