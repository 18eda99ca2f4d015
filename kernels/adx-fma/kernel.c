// Batches on both halves of an x86-64 core at once: four products in the FMA units, and one or two more on mulx.
//
// The vector side is Emmart's: digits of up to 52 bits in doubles, where two fused multiply-adds give the halves of
// a product. It reduces as the scalar side does, by jumps and then two quotients, so it has few long waits. The scalar
// rounds of adx-jumps are dealt out between its stages, and fill those that remain. They also serve single products.
//
// Elements are ordinary limbs, and R is 2^(64n). With K digits of base E, each operand is shifted up by half of the
// bits that E^K has over R. A batch sets the rounding mode that it needs, and restores the caller's.
//
// Needs 2p <= R. Operands and results are below p, or below 2p when lazy. The array z may be x or y.
#include "common/reduce.h"

#ifndef __OPTIMIZE__
#include "common/unoptimised.h"
#else
#include "common/adx_rounds.h"
#include "digits.h"

#define SHIFT ((DIGITS * DIGIT_BITS - LIMBS * LIMB_BITS) / 2)
#define JUMPS (DIGITS - 2)  // The digits that jump. They all land on the next one.

// From here to twice this, doubles lie E apart. Rounding towards zero then splits a product at E.
#define HIGH_BASE (UNITS * (DIGIT_MASK + 1))
#define HIGH_BASE_BITS (UNITS_BITS + ((uint64_t)DIGIT_BITS << 52))
#define ROUND_TOWARDS_ZERO 0x7f80  // An MXCSR, with every exception masked.

// Narrow digits leave a double room for the halves of a whole column. That saves one operation in five.
#define SUMS_IN_DOUBLES (2 * DIGITS <= 1 << (52 - DIGIT_BITS))

// A column's value is sum - bias, in each lane. Only the compiler ever holds `bias` and `is_open`.
typedef struct {
  word_t sum;
  uint64_t bias;
  int is_open;       // Whether high and low hold products that are not yet in the sums.
  real_t high, low;  // HIGH_BASE + E * their high halves, and UNITS + their low halves.
} column_t;

// Four products in progress.
typedef struct {
  real_t x[DIGITS], y[DIGITS];
  real_t m[DIGITS];  // What clears each low column: its own digit if it jumps, or else its quotient.
  column_t t[2 * DIGITS];
} lanes_t;

// Fixes when x is worked out. Left free, the compiler regroups the sums and runs out of registers.
#define PIN(x) __asm__ volatile("" : "+x"(x))

// x*y + addend, rounded once. It is volatile so that it stays where the rounding mode is set.
INLINE real_t fused(real_t x, real_t y, real_t addend) {
  __asm__ volatile("vfmadd231pd %1, %2, %0" : "+x"(addend) : "x"(x), "x"(y));
  return addend;
}

// For x*y = H*E + L, these are HIGH_BASE + H*E and UNITS + L.
INLINE real_t high_half(real_t x, real_t y) { return fused(x, y, broadcast(HIGH_BASE)); }
INLINE real_t low_half(real_t x, real_t y, real_t high) { return fused(x, y, (HIGH_BASE + UNITS) - high); }

// t += x - bias.
INLINE void add_word(column_t *t, word_t x, uint64_t bias) {
  t->sum += x, t->bias += bias;
  PIN(t->sum);
}

// Moves the halves that t[0] holds into the sums of t[0] and t[1], `times` over.
INLINE void close_column(column_t t[2], int times) {
  if (!t->is_open) return;
  add_word(t + 1, (word_t)t->high * times, HIGH_BASE_BITS * times);
  add_word(t, (word_t)t->low * times, UNITS_BITS * times);
  t->is_open = 0;
}

// t[0..1] += x*y * times, for digits x and y. `times` is 1 or 2. The sums have it once t[0] is closed.
INLINE void add_product(column_t t[2], real_t x, real_t y, int times) {
  if (SUMS_IN_DOUBLES && times == 2) x += x;
  if (t->is_open) {
    const real_t high = fused(x, y, t->high);
    t->low += fused(x, y, t->high - high), t->high = high;
    PIN(t->low);
  } else {
    t->high = high_half(x, y), t->low = low_half(x, y, t->high), t->is_open = 1;
  }
  if (!SUMS_IN_DOUBLES) close_column(t, times);
}

// t[1] += (t[0] + addend) / E, rounded down. t[0] must be closed.
INLINE void carry_up(column_t t[2], uint64_t addend) {
  add_word(t + 1, (t->sum + (addend - t->bias)) >> DIGIT_BITS, 0);
}

// Adds the terms of x*y and of the jumps to the columns in [from, to). It goes by rows, so neighbours are independent.
INLINE void add_columns(lanes_t *s, int from, int to, int squares) {
  FLAT for (int i = 0; i < DIGITS; i++) FLAT for (int j = 0; j < DIGITS; j++) {
    if (i + j < from || i + j >= to || (squares && j < i)) continue;
    add_product(&s->t[i + j], s->x[i], squares ? s->x[j] : s->y[j], squares && j > i ? 2 : 1);
  }
  FLAT for (int i = 0; i < JUMPS; i++) FLAT for (int j = 0; j < DIGITS; j++) {
    if (JUMPS + j < from || JUMPS + j >= to) continue;
    add_product(&s->t[JUMPS + j], s->m[i], broadcast(digit_of(JUMP_ROWS[i], j)), 1);
  }
  FLAT for (int k = 0; k < 2 * DIGITS - 1; k++) {
    if (k >= from && k < to) close_column(&s->t[k], 1);
  }
}

// Finds the quotient that clears column k. The low half of m*p[0] would only round that up to a multiple of E.
INLINE void start_step(lanes_t *s, int k) {
  const real_t digit = low_digit(s->t[k].sum), mu = broadcast(MU & DIGIT_MASK);
  s->m[k] = low_half(digit, mu, high_half(digit, mu)) - UNITS;
  carry_up(&s->t[k], DIGIT_MASK);
}

// Adds m[k] * p[j] to column k + j, or for j = 0 the high half that start_step() left.
INLINE void add_step_product(lanes_t *s, int k, int j) {
  const real_t digit = broadcast(digit_of(MODULUS, j));
  if (j == 0) return add_word(&s->t[k + 1], (word_t)high_half(s->m[k], digit), HIGH_BASE_BITS);
  add_product(&s->t[k + j], s->m[k], digit, 1);
}

// The digits of the closed columns t, less p if they reach it and the variant is not lazy. They must be below 2p.
INLINE void reduce_columns(word_t digits[DIGITS], const column_t t[DIGITS]) {
  word_t less[DIGITS];  // t - p. Each digit borrows E from the next beforehand, so only the top one can be negative.
  FLAT for (int j = 0; j < DIGITS; j++) {
    const uint64_t borrowed = (j < DIGITS - 1 ? DIGIT_MASK + 1 : 0) - (j > 0);
    digits[j] = t[j].sum - t[j].bias;
    less[j] = digits[j] + (borrowed - digit_of(MODULUS, j));
    if (j > 0) digits[j] += digits[j - 1] >> DIGIT_BITS, less[j] += less[j - 1] >> DIGIT_BITS;
  }
  if (REDUCTION_LAZY) return;
  FLAT for (int j = 0; j < DIGITS; j++) {  // The sign of the top digit selects.
    digits[j] = (word_t)__builtin_ia32_blendvpd256((real_t)less[j], (real_t)digits[j], (real_t)less[DIGITS - 1]);
  }
}

#define GROUP (VECTOR_LANES + SCALARS)
#define STAGES 8

// Runs the scalar rounds that fall to this stage, for the elements of a group that follow the vector's.
INLINE void run_scalars(scan_t scans[SCALARS], element_t *z, const element_t *x, const element_t *y, int stage,
                        int squares) {
  FLAT for (int k = 0; k < SCALARS * LIMBS; k++) {
    if (k * STAGES / (SCALARS * LIMBS) != stage) continue;
    const int which = k / LIMBS, i = k % LIMBS, at = VECTOR_LANES + which;
    scan_round(&scans[which], x[at], y[at], i, squares);
    if (i == LIMBS - 1) finish_scan(z[at], &scans[which]);
  }
}

// z[i] = x[i]*y[i]/R mod p, for one group. If `squares`, y must be x. Rounding must be towards zero.
INLINE void multiply_group(element_t z[GROUP], const element_t x[GROUP], const element_t y[GROUP], int squares) {
  lanes_t s = {0};
  scan_t scans[SCALARS] = {0};
#define END_STAGE(stage) run_scalars(scans, z, x, y, stage, squares)

  load_digits(s.x, x, SHIFT);
  if (!squares) load_digits(s.y, y, SHIFT);
  END_STAGE(0);

  add_columns(&s, 0, JUMPS, squares);  // These give up their digits, which the later columns take in as jumps.
  FLAT for (int k = 0; k < JUMPS; k++) s.m[k] = low_digit(s.t[k].sum), carry_up(&s.t[k], 0);
  END_STAGE(1);

  add_columns(&s, JUMPS, DIGITS, squares);  // Column K - 2 is whole.
  start_step(&s, DIGITS - 2);
  END_STAGE(2);

  add_columns(&s, DIGITS, DIGITS + 2, squares);  // These need no quotient, so they cover the wait for it.
  END_STAGE(3);

  FLAT for (int j = 0; j < 2; j++) add_step_product(&s, DIGITS - 2, j);
  close_column(&s.t[DIGITS - 1], 1);  // Column K - 1 is whole.
  start_step(&s, DIGITS - 1);
  END_STAGE(4);

  add_columns(&s, DIGITS + 2, 2 * DIGITS, squares);  // These cover the second wait.
  END_STAGE(5);

  FLAT for (int j = 0; j < DIGITS; j++) {  // The rest of both steps makes column K - 1 + j whole.
    if (j > 0 && j + 1 < DIGITS) add_step_product(&s, DIGITS - 2, j + 1);
    add_step_product(&s, DIGITS - 1, j);
    close_column(&s.t[DIGITS - 1 + j], 1);
  }
  END_STAGE(6);

  word_t digits[DIGITS];
  reduce_columns(digits, s.t + DIGITS);
  END_STAGE(7);
  store_digits(z, digits);
}

INLINE void multiply_all(element_t *z, const element_t *x, const element_t *y, size_t count, int squares) {
  if (count >= GROUP) {
    const uint32_t rounding = ROUND_TOWARDS_ZERO;
    uint32_t callers;
    __asm__ volatile("vstmxcsr %0 \n vldmxcsr %1" : "=m"(callers) : "m"(rounding) : "memory");
    for (; count >= GROUP; count -= GROUP, x += GROUP, y += GROUP, z += GROUP) multiply_group(z, x, y, squares);
    __asm__ volatile("vldmxcsr %0" : : "m"(callers) : "memory");
  }
  _Pragma("GCC unroll 1") for (; count; count--, x++, y++, z++) squares ? mont_sqr(*z, *x) : mont_mul(*z, *x, *y);
}

void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  multiply_all(z, x, y, count, 0);
}

void mont_sqr_batch(element_t *z, const element_t *x, size_t count) { multiply_all(z, x, x, count, 1); }
#endif
