// No-carry CIOS on AArch64, as a pipeline in which the multiplier need never wait for the adder.
//
// A round is four carry chains: the low and high halves of x*y[i], and then those of m*p. Each addition frees a
// register u[j], which at once takes the same limb's product for the next chain. So mul and umulh alternate with adcs,
// and each product has a whole chain in which to arrive. The quotient m starts as soon as t[0] is known, a chain early.
//
// The schedule was chosen on llvm-mca's models, and checked under emulation. No board has timed it. It takes up to
// a quarter fewer cycles than cios-umulh on the models of the Cortex-A55, A72 and X2, as many on the Neoverse N1, and
// up to 9% more on the A510.
//
// Needs 2p <= R. Operands and results are below p, or below 2p when lazy. z may be x or y.
#include "common/reduce.h"

#ifndef __OPTIMIZE__
#include "common/unoptimised.h"
#else
#include "common/each_limb.h"
#include "common/square.h"

// clang-format off
#define V(j) "%[v" #j "]"
#define P(j) "%[p" #j "]"
#define READS_V_AND_P(j, next) [v##j] "r"(v[j]), [p##j] "r"(p[j]),
#define VALUE(macro) STRING(macro)
#define IF(condition, code) ".if " condition "\n" code ".endif\n"

// The assembler repeats a round for each \i. A product's row starts at limb 0, and a square's at limb i.
#define ROW "\\i"
#define NEXT_ROW "(\\i + 1)"
#define FIRST_LIMB ROW " * .Lsquares"
#define EXISTS(row) row " < " VALUE(LIMBS)

// to = one half of k times limb j of a row. A square's row is k, and then v = 2x without the bit that came from k.
#define ROW_TERM(half, to, j, row)                                                \
  ".if !.Lsquares || " #j " > " row " + 1  \n" half " " to ", " V(j) ", %[k]  \n" \
  ".elseif " #j " == " row " + 1           \n  and " to ", " V(j) ", #-2      \n" \
                                               half " " to ", " to ", %[k]    \n" \
  ".elseif " #j " == " row "               \n" half " " to ", %[k], %[k]      \n" \
  ".endif                                  \n"

// to = a op b, as limb j of a chain that starts at limb `first` and leaves out those below.
#define CHAIN(start, go_on, to, a, b, j, first)          \
  IF(#j " == " first, start " " to ", " a ", " b "  \n") \
  IF(#j " > " first,  go_on " " to ", " a ", " b "  \n")
#define ADD(to, from, j, first) CHAIN("adds", "adcs", to, from, U(j), j, first)

#define START_QUOTIENT "mul %[m], %[t0], %[mu]  \n"

// The first row has nothing to add its low halves to.
#define SET_ROW_LOW(j, next)    ROW_TERM("mul", T(j), j, "0")
#define START_ROW_HIGH(j, next) ROW_TERM("umulh", U(j), j, "0")

// The four chains, limb by limb: an addition, and then a multiplication for the next chain.
#define ADD_ROW_LOW(j, next)                   \
  ADD(T(j), T(j), j, FIRST_LIMB)               \
  IF(#j " == 0 && !.Lsquares", START_QUOTIENT) \
  ROW_TERM("umulh", U(j), j, ROW)

#define ADD_ROW_HIGH(j, next)          \
  ADD(T(next), T(next), j, FIRST_LIMB) \
  IF(#j " > 0", "mul " U(j) ", " P(j) ", %[m]  \n")

// The low half of m*p[0] is never formed: it would cancel t[0], and carry unless that is zero.
#define ADD_SHARE_LOW(j, next)           \
  IF(#j " == 0", "cmp %[t0], #1  \n")    \
  IF(#j " > 0", ADD(T(j), T(j), j, "0")) \
  "umulh " U(j) ", " P(j) ", %[m]  \n"

// This one also drops the low limb. A square's later rows leave t[0] alone, so its quotients start here.
#define ADD_SHARE_HIGH(j, next)                                    \
  ADD(T(j), T(next), j, "0")                                       \
  IF(EXISTS(NEXT_ROW), IF(#j " == 0 && .Lsquares", START_QUOTIENT) \
                       ROW_TERM("mul", U(j), j, NEXT_ROW))

// t = (t + row*k + m*p) / D. It stays below x + p, or 2x + p in a square, which is at most R.
#define ROUND                                                             \
  IF(ROW " > 0", EACH_LIMB(ADD_ROW_LOW) "adc " T(LIMBS) ", xzr, xzr  \n") \
  IF(EXISTS(NEXT_ROW), "ldr %[k], [%[y], #8 * " NEXT_ROW "]  \n")         \
  EACH_LIMB(ADD_ROW_HIGH)                                                 \
  EACH_LIMB(ADD_SHARE_LOW) "adc " T(LIMBS) ", " T(LIMBS) ", xzr  \n"      \
  EACH_LIMB(ADD_SHARE_HIGH)

#define SUBTRACT(j, next)             CHAIN("subs", "sbcs", U(j), T(j), P(j), j, "0")
#define KEEP_UNLESS_BORROWED(j, next) "csel " T(j) ", " U(j) ", " T(j) ", cs  \n"

// One statement, so that the compiler cannot reorder it. Six limbs take 29 registers: all but x18 and a frame pointer.
#define RUN_ROUNDS(squares)                                                                      \
  __asm__(".set .Lsquares, " #squares "  \n"                                                     \
          "ldr %[k], [%[y]]              \n"                                                     \
          EACH_LIMB(SET_ROW_LOW) START_QUOTIENT EACH_LIMB(START_ROW_HIGH)                        \
          "mov " T(LIMBS) ", xzr         \n"                                                     \
          ".irp i, 0, 1, 2, 3, 4, 5      \n" IF(EXISTS(ROW), ROUND) ".endr  \n"                  \
          IF(VALUE(REDUCTION_BRANCH_FREE), EACH_LIMB(SUBTRACT) EACH_LIMB(KEEP_UNLESS_BORROWED))  \
          : EACH_LIMB(WRITES_T) EACH_LIMB(WRITES_U) [t0] "=&r"(t[0]), [k] "=&r"(k), [m] "=&r"(m) \
          : EACH_LIMB(READS_V_AND_P) [y] "r"(y), [mu] "r"(p[LIMBS])                              \
          : "cc", "memory")
// clang-format on

// z = v*y/R mod p. If `squares`, v must be 2y, and z = y*y/R mod p.
INLINE void montgomery(limb_t z[LIMBS], const limb_t v[LIMBS], const limb_t y[LIMBS], int squares) {
  limb_t t[LIMBS + 1], u[LIMBS], k, m;
  const limb_t *p = MODULUS_THEN_MU;
  __asm__("" : "+r"(p));  // Hidden, its limbs are loaded two at once. Seen, each would take four instructions to build.
  if (squares) {
    RUN_ROUNDS(1);
  } else {
    RUN_ROUNDS(0);
  }
  copy_limbs(z, t);
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { montgomery(z, x, y, 0); }

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  if (!SQUARE_FITS) return mont_mul(z, x, x);
  limb_t v[LIMBS + 1];
  start_square_rows(v, x);
  montgomery(z, v, x, 1);
}
#endif
