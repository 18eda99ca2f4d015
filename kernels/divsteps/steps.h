// A batch of division steps, which looks only at the low bits of f and g, and gives a matrix.
//
// A step halves g, after adding f if g is odd. But if delta is then positive, it subtracts f instead, the old g becomes
// f, and delta is negated. Either way delta grows by 1. It starts at 1/2, and is held as zeta = -delta - 1/2.
#pragma once
#include "common/limbs.h"

#if LIMB_BITS == 64
typedef int64_t digit_t;
#else
typedef int32_t digit_t;
#endif

// n steps take (f, g) to (u*f + v*g, q*f + r*g) / 2^n. The sizes of each row's entries add up to 2^n at most.
typedef struct {
  digit_t u, v, q, r;
} matrix_t;

// A run of steps keeps each row of its matrix in one word with the low bits of f or g, in fields of 21, 21 and 22 bits.
// So one addition serves all three. No field leaves (-2^RUN, 2^RUN], and the sum of the two words fits.
enum { RUN = BATCH / RUNS, FIELD = 21 };

INLINE void take_step(int64_t *zeta, int64_t *f, int64_t *g) {
#ifdef __x86_64__
  int64_t sum, difference, parity, negated;
  // Four instructions lie between one g and the next, where masks take six. They come first wherever they can.
  __asm__(
      "mov %[g], %[parity]            \n"
      "shl $63, %[parity]             \n"
      "lea (%[g], %[f]), %[sum]       \n"
      "mov %[g], %[difference]        \n"
      "cmovz %[g], %[sum]             \n"
      "sub %[f], %[difference]        \n"
      "mov %[zeta], %[negated]        \n"
      "not %[negated]                 \n"
      "test %[zeta], %[parity]        \n"
      "cmovs %[difference], %[sum]    \n"
      "cmovs %[negated], %[zeta]      \n"
      "cmovs %[g], %[f]"
      : [f] "+&r"(*f), [zeta] "+&r"(*zeta), [sum] "=&r"(sum), [difference] "=&r"(difference), [parity] "=&r"(parity),
        [negated] "=&r"(negated)
      : [g] "r"(*g)
      : "cc");
#else
  int64_t is_odd = -(*g & 1), is_positive = *zeta >> 63;
  __asm__("" : "+r"(is_odd), "+r"(is_positive));  // So that they stay masks.
  const int64_t swaps = is_odd & is_positive, sum = *g + (((*f ^ is_positive) - is_positive) & is_odd);
  *f ^= (*f ^ *g) & swaps;
  *zeta ^= swaps;
#endif
  *g = sum >> 1;
  *zeta -= 1;
}

INLINE void unpack_row(digit_t *first, digit_t *second, int64_t word) {
  const int64_t half = 1 << (FIELD - 1);
  const int64_t raised = (word + half + ((half - 1) << FIELD)) >> FIELD;  // No lower field borrows from the next.
  *first = (digit_t)((raised & (2 * half - 1)) - (half - 1));
  *second = (digit_t)(raised >> FIELD);
}

// RUN more steps, after those of t. f and g have RUN fewer right bits afterwards.
INLINE matrix_t take_run(int64_t *zeta, limb_t *f, limb_t *g, matrix_t t) {
  const limb_t low_bits = (1 << RUN) - 1;
  int64_t f_row = (int64_t)(*f & low_bits) + ((int64_t)1 << (RUN + FIELD));
  int64_t g_row = (int64_t)(*g & low_bits) + ((int64_t)1 << (RUN + 2 * FIELD));
  _Pragma("GCC unroll 20") for (int i = 0; i < RUN; i++) take_step(zeta, &f_row, &g_row);

  matrix_t s;
  unpack_row(&s.u, &s.v, f_row);
  unpack_row(&s.q, &s.r, g_row);
  const limb_t old_f = *f;
  *f = (s.u * old_f + s.v * *g) >> RUN;
  *g = (s.q * old_f + s.r * *g) >> RUN;
  return (matrix_t){s.u * t.u + s.v * t.q, s.u * t.v + s.v * t.r, s.q * t.u + s.r * t.q, s.q * t.v + s.r * t.r};
}
