// Batches on AVX-512 IFMA: eight products at a time, in K digits of base E = 2^52.
//
// Elements are ordinary limbs, and R is 2^(64n). The operands are shifted up by the bits that E^K has over R as they
// are split. A product takes 4K^2 multiply-adds, and a square K(K-1) fewer. All else can run on another port, so two
// groups are in flight, half a product apart: one is reduced while the next is loaded, and stored while that one is
// multiplied. A last group that is not whole overlaps the one before it.
//
// It is scheduled on llvm-mca's model of Sapphire Rapids. There eight products of 4 limbs take 105 cycles, and eight
// squares 87, where gnark-crypto's Vector.Mul takes 216. At 6 limbs they take 258 and 217, where mcl takes 318 and 252
// in its own layout.
//
// Any odd modulus of 4 or 6 limbs. Operands and results are below p. The array z may be x or y.
#include "digits.h"

#if HAS_SPARE_BIT && defined(__OPTIMIZE__)  // Single products, which short batches use too.
#include "common/adx_rounds.h"
#elif IS_P256
#include "p256/kernel.c"
#else
#include "cios/kernel.c"
#endif

#define SHIFT (DIGITS * DIGIT_BITS - LIMBS * LIMB_BITS)

// Loading a group has this many steps, and so has storing it. They are dealt out between the K rows of multiply-adds.
#define STEPS 4
#define FOR_STEPS_AFTER(row) \
  FLAT for (int step = 0; step < STEPS; step++) if ((step + 1) * (DIGITS / STEPS) == (row) + 1)

static const uint64_t MU_DIGIT = MU & DIGIT_MASK;

typedef struct {
  lanes_t limbs[LIMBS], x[DIGITS], y[DIGITS];
} operands_t;

typedef struct {
  lanes_t digits[DIGITS], limbs[LIMBS];
  uint16_t are_reduced;
} result_t;

INLINE void load_step(operands_t *in, const element_t *x, const element_t *y, int step, int squares) {
  if (step == 0) load_limbs(in->limbs, x);
  if (step == 1) split_limbs(in->x, in->limbs, squares ? SHIFT / 2 : SHIFT);
  if (step == 2 && !squares) load_limbs(in->limbs, y);
  if (step == 3 && !squares) split_limbs(in->y, in->limbs, 0);
}

// What column k holds before any product, which spares an addition later. The upper ones start as E^K - p, for the
// last subtraction. One that a quotient clears starts as E - 1, so that its carry is rounded up.
INLINE uint64_t bias_of(int k) { return k >= DIGITS ? COMPLEMENT_DIGITS[k - DIGITS] : k >= JUMPS ? DIGIT_MASK : 0; }

// In a square, these hold products that count twice.
INLINE int is_doubled(int k, int squares) { return squares && k > 0 && k < 2 * DIGITS - 1; }

// A column that will be doubled starts as half of its bias. If that leaves 1 over, the column below takes it, as E.
INLINE void start_columns(lanes_t t[2 * DIGITS], int squares) {
  FLAT for (int k = 0; k < 2 * DIGITS; k++) {
    const uint64_t left_over = is_doubled(k + 1, squares) ? bias_of(k + 1) % 2 : 0;
    t[k] = broadcast((bias_of(k) + (left_over << DIGIT_BITS)) >> is_doubled(k, squares));
  }
}

// t[j] += x * y[j], for each j from `first` on.
INLINE void add_digit_row(lanes_t t[DIGITS + 1], lanes_t x, const lanes_t y[DIGITS], int first) {
  FLAT for (int j = first; j < DIGITS; j++) t[j] = add_low(t[j], x, y[j]);
  FLAT for (int j = first; j < DIGITS; j++) t[j + 1] = add_high(t[j + 1], x, y[j]);
}

// Row i of K. For a square it completes columns 2i and 2i + 1.
INLINE void multiply_row(lanes_t t[2 * DIGITS], const operands_t *in, int i, int squares) {
  if (!squares) return add_digit_row(t + i, in->y[i], in->x, 0);
  add_digit_row(t + i, in->x[i], in->x, i + 1);
  FLAT for (int k = 2 * i; k < 2 * i + 2; k++) {
    if (is_doubled(k, squares)) t[k] = add(t[k], t[k]);
  }
  t[2 * i] = add_low(t[2 * i], in->x[i], in->x[i]);
  t[2 * i + 1] = add_high(t[2 * i + 1], in->x[i], in->x[i]);
}

// t += m * row, but for the low halves before `first`. Digits of zero, as P-256 has, cost nothing.
INLINE void add_constant_row(lanes_t t[DIGITS + 1], lanes_t m, const uint64_t row[DIGITS], int first) {
  FLAT for (int j = 0; j < DIGITS; j++) {
    if (j >= first && row[j]) t[j] = add_low_by(t[j], m, &row[j]);
    if (j > 0 && row[j - 1] > 1) t[j] = add_high_by(t[j], m, &row[j - 1]);
  }
  if (row[DIGITS - 1] > 1) t[DIGITS] = add_high_by(t[DIGITS], m, &row[DIGITS - 1]);
}

// Clears column i of K. The first ones jump to column K - 2, and so wait for no quotient.
INLINE void reduce_row(lanes_t t[2 * DIGITS], int i) {
  if (i > 0 || !JUMPS) t[i + 1] = add(t[i + 1], carry_of(t[i]));
  if (i < JUMPS) return add_constant_row(t + JUMPS, t[i], JUMP_ROWS[i], 0);
  // The bias has left the column 1 short, mod E. It has also made the carry that the low half of m * p[0] would.
  const lanes_t m = add_low_by(broadcast(MU_DIGIT), t[i], &MU_DIGIT);
  add_constant_row(t + i, m, MODULUS_DIGITS, 1);
}

INLINE void carry_through(lanes_t digits[DIGITS]) {
  FLAT for (int j = 1; j < DIGITS; j++) digits[j] = add(digits[j], carry_of(digits[j - 1]));
}

// The digits start as the upper columns: E^K - p, plus a result that is below 2p.
INLINE void store_step(element_t *z, result_t *out, int step) {
  if (step == 0) {
    lanes_t carried[DIGITS];
    FLAT for (int j = 0; j < DIGITS; j++) carried[j] = out->digits[j];
    carry_through(carried);
    out->are_reduced = are_less(carried[DIGITS - 1], broadcast(DIGIT_MASK + 1));
  }
  if (step == 1) {
    FLAT for (int j = 0; j < DIGITS; j++) out->digits[j] =
        add_where(out->are_reduced, out->digits[j], &MODULUS_DIGITS[j]);
    carry_through(out->digits);
  }
  if (step == 2) join_digits(out->limbs, out->digits);
  if (step == 3) store_limbs(z, out->limbs);
}

// If `ends`, takes the product in t to z. If `starts`, leaves that of x and y in t. It reads those before it writes z.
INLINE void advance(lanes_t t[2 * DIGITS], element_t *z, const element_t *x, const element_t *y, int ends, int starts,
                    int squares) {
  operands_t in;
  result_t out;
  FLAT for (int i = 0; i < DIGITS; i++) {
    if (ends) reduce_row(t, i);
    if (starts) FOR_STEPS_AFTER(i) load_step(&in, x, y, step, squares);
  }
  if (ends) FLAT for (int j = 0; j < DIGITS; j++) out.digits[j] = t[DIGITS + j];
  if (starts) start_columns(t, squares);
  FLAT for (int i = 0; i < DIGITS; i++) {
    if (starts) multiply_row(t, &in, i, squares);
    if (ends) FOR_STEPS_AFTER(i) store_step(z, &out, step);
  }
}

INLINE void multiply_all(element_t *z, const element_t *x, const element_t *y, size_t count, int squares) {
  if (count < GROUP) {
    _Pragma("GCC unroll 1") for (; count; count--, x++, y++, z++) squares ? mont_sqr(*z, *x) : mont_mul(*z, *x, *y);
    return;
  }
  const size_t last = count - GROUP;
  lanes_t t[2 * DIGITS];
  advance(t, z, x, y, 0, 1, squares);
  for (size_t at = 0; at < last; at += GROUP) {
    const size_t next = at + GROUP < last ? at + GROUP : last;
    advance(t, z + at, x + next, y + next, 1, 1, squares);
  }
  advance(t, z + last, x, y, 1, 0, squares);
}

void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  multiply_all(z, x, y, count, 0);
}

void mont_sqr_batch(element_t *z, const element_t *x, size_t count) { multiply_all(z, x, x, count, 1); }
