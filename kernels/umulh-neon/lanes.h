// Two products at a time on NEON, from ordinary 64-bit limbs, by columns of digits in base E = 2^DIGIT_BITS.
//
// The low digits jump, each times a factor E^-k mod p, to the column of the first ordinary step. So only two or three
// quotients are waited for. The last is cut short, so that the whole divides by R and not by a power of E.
#pragma once
#include "common/vector.h"

#define FLAT _Pragma("GCC unroll 32")  // A lane's number is an immediate, so these loops must be unrolled.
#define DIGIT_MASK ((UINT32_C(1) << DIGIT_BITS) - 1)
#define COLUMNS (2 * DIGITS - 1)
#define R_BITS (LIMBS * LIMB_BITS)

typedef uint32_t four_digits_t __attribute__((vector_size(16), aligned(8), may_alias));

// Two products in progress.
typedef struct {
  digit_t x[DIGITS], y[DIGITS];  // In a square, y is twice x.
  digit_t m[DIGITS];             // What clears each low column: its own digit if it jumps, or else its quotient.
  column_t carry;
  column_t limbs[LIMBS];  // Of the result.
} lanes_t;

// These are volatile assembly, so that they stay in the order that was tried on the models.
INLINE column_t first_product(digit_t a, digit_t b) {
  column_t product;
  __asm__ volatile("umull %0.2d, %1.2s, %2.2s" : "=w"(product) : "w"(a), "w"(b));
  return product;
}

INLINE void add_product(column_t *sum, digit_t a, digit_t b) {
  __asm__ volatile("umlal %0.2d, %1.2s, %2.2s" : "+w"(*sum) : "w"(a), "w"(b));
}

// Adds the term of m[i] times its factor to column k, if it has one there.
INLINE void add_share(column_t *sum, const lanes_t *s, int i, int k) {
  const int j = k - (i < JUMPS ? JUMPS : i);
  if (j < 0 || j >= DIGITS) return;
  const four_digits_t digits = ((const four_digits_t *)FACTORS[i < JUMPS ? i : JUMPS])[j / 4];
  __asm__ volatile("umlal %0.2d, %1.2s, %2.s[%c3]" : "+w"(*sum) : "w"(s->m[i]), "w"(digits), "i"(j % 4));
}

// Hides x from clang, which would find forms that the prover cannot follow: sli, and masks with a hole in them.
#define HIDE(x) __asm__("" : "+w"(x))

INLINE column_t shifted_up(column_t x, int by) {
  x <<= by;
  HIDE(x);
  return x;
}

INLINE void load_digits(digit_t digits[DIGITS], const element_t x[2]) {
  column_t limbs[LIMBS];
  FLAT for (int j = 0; j < LIMBS; j++) limbs[j] = (column_t){x[0][j], x[1][j]};
  FLAT for (int j = 0; j < DIGITS; j++) {
    const int at = DIGIT_BITS * j / LIMB_BITS, by = DIGIT_BITS * j % LIMB_BITS;
    column_t bits = limbs[at] >> by;
    if (by + DIGIT_BITS > LIMB_BITS && at + 1 < LIMBS) bits |= shifted_up(limbs[at + 1], LIMB_BITS - by);
    if (at == LIMBS - 1) {  // Cut at 32 bits first, a top limb may leave a lone bit, which the prover cannot place.
      bits &= DIGIT_MASK;
      HIDE(bits);
      digits[j] = narrow(bits);
    } else {
      digits[j] = narrow(bits);
      HIDE(digits[j]);
      digits[j] &= DIGIT_MASK;
    }
  }
}

// If `squares`, y must be x.
INLINE void start_lanes(lanes_t *s, const element_t x[2], const element_t y[2], int squares) {
  *s = (lanes_t){0};
  load_digits(s->x, x);
  if (!squares) return load_digits(s->y, y);
  FLAT for (int j = 0; j < DIGITS; j++) s->y[j] = s->x[j] + s->x[j];
}

// Puts the bits of column k where they belong in the result. Those below R are zero.
INLINE void place_digit(lanes_t *s, column_t digit, int k) {
  const int start = DIGIT_BITS * k - R_BITS, at = start / LIMB_BITS, by = start % LIMB_BITS;
  s->limbs[at] |= start < 0 ? digit >> (-by & 63) : shifted_up(digit, by);
  if (by + DIGIT_BITS > LIMB_BITS && at + 1 < LIMBS) s->limbs[at + 1] |= digit >> (-by & 63);
}

// Takes in the carry, clears the column if it lies below R, and carries out of it.
INLINE void finish_column(lanes_t *s, column_t sum, int k) {
  sum += s->carry;
  if (k < JUMPS) {
    s->m[k] = narrow(sum) & DIGIT_MASK;
  } else if (k < DIGITS) {
    const uint32_t mask = k < DIGITS - 1 ? DIGIT_MASK : DIGIT_MASK >> (DIGITS * DIGIT_BITS - R_BITS);
    s->m[k] = narrow(first_product(narrow(sum), broadcast(MU & DIGIT_MASK))) & mask;
    add_share(&sum, s, k, k);
  }
  if (k >= DIGITS - 1) place_digit(s, k < COLUMNS - 1 ? sum & DIGIT_MASK : sum, k);
  s->carry = sum >> DIGIT_BITS;
}

// Works out `count` columns, from `first` up. It goes by rows, so that neighbouring instructions are independent.
INLINE void scan_columns(lanes_t *s, int first, int count, int squares) {
  column_t sums[COLUMNS];
  const int end = first + count < COLUMNS ? first + count : COLUMNS;
  FLAT for (int i = 0; i < DIGITS; i++) FLAT for (int k = first; k < first + count; k++) {
    const int j = k - i;
    if (j < (squares ? i : 0) || j >= DIGITS) continue;
    const digit_t other = squares && i == j ? s->x[j] : s->y[j];
    if (i == 0 || j == DIGITS - 1) {
      sums[k] = first_product(s->x[i], other);
    } else {
      add_product(&sums[k], s->x[i], other);
    }
  }
  FLAT for (int i = 0; i < DIGITS; i++) FLAT for (int k = first; k < first + count; k++) {
    if (i < first && k < end) add_share(&sums[k], s, i, k);
  }
  FLAT for (int k = first; k < first + count; k++) {
    if (k >= end) continue;
    FLAT for (int i = first; i < first + count; i++) {
      if (i < k && i < DIGITS) add_share(&sums[k], s, i, k);
    }
    finish_column(s, sums[k], k);
  }
}
