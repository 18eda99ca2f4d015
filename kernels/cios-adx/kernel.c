// No-carry CIOS on x86-64 with BMI2 and ADX. mulx leaves the flags alone, so a row runs two carry chains at once:
// the low halves of its products on OF (adox), and the high halves on CF (adcx).
//
// The first row has nothing to add to, so this is Domb's CIOS as well as gnark's. Each row is one asm statement.
// Needs 2p <= R. Operands and results are below p, or below 2p when lazy. z may be x or y.
#include "common/reduce.h"

#ifndef __OPTIMIZE__
#include "common/unoptimised.h"
#else
#include "common/each_limb.h"

// clang-format off
#define READS_V(j, next) [v##j] "m"(v[j]),

#define SET_PRODUCT(j, next)                        \
  ".if " #j " == 0                              \n" \
  "  mulx %[v0], %[t0], %[t1]                   \n" \
  ".else                                        \n" \
  "  mulx %[v" #j "], %[low], " T(next) "       \n" \
  "  adc %[low], " T(j) "                       \n" \
  ".endif                                       \n"

// t[0..n] = k * v. With nothing to add to, one carry chain is enough.
INLINE void set_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], limb_t k) {
  limb_t low;
  __asm__("xor %k[low], %k[low]  \n"  // Clears CF.
          EACH_LIMB(SET_PRODUCT)
          "adc $0, " T(LIMBS)
          : EACH_LIMB(WRITES_T) [t0] "=&r"(t[0]), [low] "=&r"(low)
          : EACH_LIMB(READS_V) "d"(k)
          : "cc");
}

#define ADD_PRODUCT(j, next)                        \
  ".if " #j " >= %c[first]                      \n" \
  "  mulx %[v" #j "], %[low], %[high]           \n" \
  "  adox %[low], " T(j) "                      \n" \
  "  adcx %[high], " T(next) "                  \n" \
  ".endif                                       \n"

// t[first..n] += k * v[first..n). The sum must fit. `first` is a constant.
INLINE void add_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], int first, limb_t k) {
  limb_t low, high, zero;
  __asm__("xor %k[zero], %k[zero]  \n"  // Clears CF and OF.
          EACH_LIMB(ADD_PRODUCT)
          "adox %[zero], " T(LIMBS)
          : EACH_LIMB(UPDATES_T) [t0] "+&r"(t[0]), [low] "=&r"(low), [high] "=&r"(high), [zero] "=&r"(zero)
          : EACH_LIMB(READS_V) [first] "i"(first), "d"(k)
          : "cc");
}

#define SUBTRACT(j, next)                           \
  "mov " T(j) ", " U(j) "                       \n" \
  "sbb %[v" #j "], " U(j) "                     \n"
#define KEEP_UNLESS_BORROWED(j, next)               \
  "cmovnc " U(j) ", " T(j) "                    \n"

// t -= p, unless that borrows. cmov is two steps shorter than the masks of portable C.
INLINE void subtract_modulus_if_possible(limb_t t[LIMBS + 1]) {
  const limb_t *const v = MODULUS;
  limb_t u[LIMBS];
  __asm__("xor %k[u0], %k[u0]  \n"  // Clears CF.
          EACH_LIMB(SUBTRACT)
          EACH_LIMB(KEEP_UNLESS_BORROWED)
          : EACH_LIMB(UPDATES_T) EACH_LIMB(WRITES_U) [t0] "+&r"(t[0])
          : EACH_LIMB(READS_V) "i"(0)
          : "cc");
}
// clang-format on

// t += m*p, for the one limb m that makes it a multiple of D.
INLINE void clear_low_limb(limb_t t[LIMBS + 1]) { add_row(t, MODULUS, 0, t[0] * MU); }

#include "common/assembly_rounds.h"
#endif
