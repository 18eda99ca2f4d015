// The rows that assembly_rounds.h asks for, on AArch64's mul, umulh and adcs. Each is one asm statement.
#pragma once
#include "common/each_limb.h"
#include "common/limbs.h"

// p, from an address that the compiler cannot see through. It then loads two limbs at once, where it would spend four
// instructions on building each.
INLINE const limb_t *modulus_in_memory(void) {
  const limb_t *address = MODULUS;
  __asm__("" : "+r"(address));
  return address;
}

// clang-format off
#define READS_V(j, next) [v##j] "r"(v[j]),
#define V(j) "%[v" #j "]"

// A chain runs from limb `start` upwards. Its first addition takes no carry, and the limbs below it are left out.
#define FROM(start, j, code) ".if " #j " >= " start "\n" code "\n.endif\n"
#define CHAIN(start, j, sum, term)                                            \
  ".if " #j " == " start "     \n  adds " sum ", " sum ", " term "        \n" \
  ".elseif " #j " > " start "  \n  adcs " sum ", " sum ", " term "        \n" \
  ".endif                      \n"

#define MULTIPLY_LOW(j, next)  FROM("%c[first]", j, "mul " U(j) ", " V(j) ", %[k]")
#define MULTIPLY_HIGH(j, next) FROM("%c[first]", j, "umulh " U(j) ", " V(j) ", %[k]")
#define ADD_LOW(j, next)       CHAIN("%c[first]", j, T(j), U(j)) MULTIPLY_HIGH(j, next)
#define ADD_HIGH(j, next)      CHAIN("%c[first]", j, T(next), U(j))

// t[first..n] += k * v[first..n). The sum must fit. `first` is a constant.
INLINE void add_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], int first, limb_t k) {
  limb_t u[LIMBS];
  __asm__(EACH_LIMB(MULTIPLY_LOW)
          EACH_LIMB(ADD_LOW)
          "adc " T(LIMBS) ", " T(LIMBS) ", xzr  \n"
          EACH_LIMB(ADD_HIGH)
          : EACH_LIMB(UPDATES_T) EACH_LIMB(WRITES_U) [t0] "+&r"(t[0])
          : EACH_LIMB(READS_V) [first] "i"(first), [k] "r"(k)
          : "cc");
}

#define SET_HALVES(j, next) "mul " T(j) ", " V(j) ", %[k]  \n" MULTIPLY_HIGH(j, next)

// t[0..n] = k * v. With nothing to add to, one chain is enough.
INLINE void set_row(limb_t t[LIMBS + 1], const limb_t v[LIMBS], limb_t k) {
  limb_t u[LIMBS];
  __asm__(EACH_LIMB(SET_HALVES)
          "mov " T(LIMBS) ", xzr  \n"
          EACH_LIMB(ADD_HIGH)
          : EACH_LIMB(WRITES_T) EACH_LIMB(WRITES_U) [t0] "=&r"(t[0])
          : EACH_LIMB(READS_V) [first] "i"(0), [k] "r"(k)
          : "cc");
}

#define MULTIPLY_LOW_ABOVE_0(j, next) FROM("1", j, MULTIPLY_LOW(j, next))
#define ADD_LOW_ABOVE_0(j, next)      FROM("1", j, "adcs " T(j) ", " T(j) ", " U(j)) MULTIPLY_HIGH(j, next)

// t += m*p, for the one limb m that makes it a multiple of D, but t[0] is left as it was. The low half of m*p[0] is
// never formed: it would cancel t[0], and carry unless that is zero.
INLINE void clear_low_limb(limb_t t[LIMBS + 1]) {
  const limb_t *const v = modulus_in_memory();
  limb_t u[LIMBS];
  __asm__(EACH_LIMB(MULTIPLY_LOW_ABOVE_0)
          "cmp %[t0], #1  \n"
          EACH_LIMB(ADD_LOW_ABOVE_0)
          "adc " T(LIMBS) ", " T(LIMBS) ", xzr  \n"
          EACH_LIMB(ADD_HIGH)
          : EACH_LIMB(UPDATES_T) EACH_LIMB(WRITES_U) [t0] "+&r"(t[0])
          : EACH_LIMB(READS_V) [first] "i"(0), [k] "r"(t[0] * MU)
          : "cc");
}

#define SUBTRACT(j, next)             "sbcs " U(j) ", " T(j) ", " V(j) "      \n"
#define KEEP_UNLESS_BORROWED(j, next) "csel " T(j) ", " U(j) ", " T(j) ", cs  \n"

// t -= p, unless that borrows.
INLINE void subtract_modulus_if_possible(limb_t t[LIMBS + 1]) {
  const limb_t *const v = modulus_in_memory();
  limb_t u[LIMBS];
  __asm__("cmp xzr, xzr  \n"  // Sets the carry flag, which here means no borrow.
          EACH_LIMB(SUBTRACT)
          EACH_LIMB(KEEP_UNLESS_BORROWED)
          : EACH_LIMB(UPDATES_T) EACH_LIMB(WRITES_U) [t0] "+&r"(t[0])
          : EACH_LIMB(READS_V) "i"(0)
          : "cc");
}
// clang-format on
