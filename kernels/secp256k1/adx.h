// The folds on mulx, adcx and adox. A product needs only one after its last row: that row takes x*D mod p, one limb
// lower, so the sum has 7 limbs and a bit. x*D mod p does not wait for y, so in a chain it is ready early.
#pragma once
#include "common/adx_whole.h"

// clang-format off
// The sum carries on OF, and the sum plus p on CF.
#define ADD_BOTH_WAYS(j, next)       \
  "adox " U(j) ", " T(j) "       \n" \
  "mov %[v" #j "], " U(j) "      \n" \
  "adcx " T(j) ", " U(j) "       \n"
#define KEEP_UNLESS_CARRIED(j, next) \
  "cmovno " U(j) ", " T(j) "     \n"

// z = t + u - R, plus p if that is negative. t + u must be from WRAP to below R + p. Overwrites t and u.
INLINE void add_and_settle(limb_t z[LIMBS], limb_t t[LIMBS], limb_t u[LIMBS]) {
  const limb_t *const v = MODULUS;
  limb_t scratch;
  __asm__ volatile("xor %k[scratch], %k[scratch]  \n"
                   EACH_LIMB(ADD_BOTH_WAYS)
                   EACH_LIMB(KEEP_UNLESS_CARRIED)
                   : EACH_OF_3(UPDATES_T) EACH_LIMB(UPDATES_U) [t0] "+&r"(t[0]), [scratch] "=&r"(scratch)
                   : EACH_LIMB(IN_MEMORY) "i"(0)
                   : "cc");
  FLAT for (int j = 0; j < LIMBS; j++) z[j] = t[j];
}

// t = x*D mod p, or that plus p. Folding the carry in cannot reach past t[1], but the proof needs the whole chain.
INLINE void rotate(limb_t t[LIMBS], const limb_t x[LIMBS]) {
  limb_t carried;
  t[2] = x[1], t[3] = x[2];
  __asm__ volatile("mulx %[x3], %[t0], %[t1]    \n"
                   "add %[x0], %[t1]            \n"
                   "adc $0, %[t2]               \n"
                   "adc $0, %[t3]               \n"
                   "sbb %[carried], %[carried]  \n"
                   "and %%rdx, %[carried]       \n"
                   "add %[carried], %[t0]       \n"
                   "adc $0, %[t1]               \n"
                   "adc $0, %[t2]               \n"
                   "adc $0, %[t3]"
                   : [t0] "=&r"(t[0]), [t1] "=&r"(t[1]), [t2] "+&r"(t[2]), [t3] "+&r"(t[3]), [carried] "=&r"(carried)
                   : [x0] "m"(x[0]), [x3] "m"(x[3]), "d"((limb_t)WRAP)
                   : "cc");
}

// t[0..n] += k * v. Returns WRAP if that carries, or else 0.
INLINE limb_t add_last_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], limb_t k) {
  static const limb_t wrap = WRAP;
  limb_t low, high;
  __asm__ volatile("xor %k[low], %k[low]   \n"
                   EACH_LIMB(ADD_PRODUCT)
                   "mov $0, %k[low]        \n"
                   "adox %[low], %[t4]     \n"
                   "cmovc %[wrap], %[low]  \n"
                   "cmovo %[wrap], %[low]"
                   : EACH_LIMB(UPDATES_T) [t0] "+&r"(t[0]), [low] "=&r"(low), [high] "=&r"(high)
                   : EACH_LIMB(IN_MEMORY) "d"(k), [wrap] "m"(wrap)
                   : "cc");
  return low;
}

// u = (u[0..2] + 1) * WRAP + u[3] * D^3.
INLINE void fold_three_limbs(limb_t u[LIMBS]) {
  limb_t even, odd;
  __asm__ volatile("mulx %[u0], %[u0], %[even]  \n"
                   "add %%rdx, %[u0]            \n"
                   "mulx %[u1], %[u1], %[odd]   \n"
                   "adc %[even], %[u1]          \n"
                   "mulx %[u2], %[u2], %[even]  \n"
                   "adc %[odd], %[u2]           \n"
                   "adc %[even], %[u3]"
                   : [u0] "+&r"(u[0]), [u1] "+&r"(u[1]), [u2] "+&r"(u[2]), [u3] "+&r"(u[3]),
                     [even] "=&r"(even), [odd] "=&r"(odd)
                   : "d"((limb_t)WRAP)
                   : "cc");
}

// t[0..3] + top*R += t[4..7] * WRAP. Returns the new top.
INLINE limb_t fold_four_limbs(limb_t t[2 * LIMBS], limb_t top) {
  limb_t low;
  __asm__ volatile("xor %k[low], %k[low]       \n"
                   "mulx %[t4], %[low], %[t4]  \n adox %[low], %[t0] \n adcx %[t4], %[t1]  \n"
                   "mulx %[t5], %[low], %[t5]  \n adox %[low], %[t1] \n adcx %[t5], %[t2]  \n"
                   "mulx %[t6], %[low], %[t6]  \n adox %[low], %[t2] \n adcx %[t6], %[t3]  \n"
                   "mulx %[t7], %[low], %[t7]  \n adox %[low], %[t3] \n adcx %[t7], %[top] \n"
                   "adox %[zero], %[top]"
                   : EACH_OF_6(UPDATES_T) [t0] "+&r"(t[0]), [t7] "+&r"(t[7]), [top] "+&r"(top), [low] "=&r"(low)
                   : "d"((limb_t)WRAP), [zero] "m"(ZERO)
                   : "cc");
  return top;
}
// clang-format on

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[2 * LIMBS] = {0}, rotated[LIMBS];
  rotate(rotated, x);
  set_row(t, x, y[0]);
  add_row(t + 1, x, y[1]);
  add_row(t + 2, x, y[2]);
  t[7] = add_last_row(t + 2, rotated, y[3]);
  fold_three_limbs(t + LIMBS);
  add_and_settle(z, t, t + LIMBS);
}

// z = t mod p.
INLINE void fold(limb_t z[LIMBS], limb_t t[2 * LIMBS]) {
  limb_t folded[LIMBS] = {0};
  folded[0] = multiply_add(fold_four_limbs(t, 1), WRAP, 0, &folded[1]);
  add_and_settle(z, t, folded);
}
