// Inverses by division steps (Bernstein and Yang, 2019). STEPS of them bring any g to zero and f to plus or minus the
// GCD. Each batch of steps gives a matrix, which is then applied to the whole numbers. The branching form stops as soon
// as g is zero.
//
// No test can find the operands that take the most steps. STEPS is from DIVSTEP_ENDTOEND_BITS_SIMPLE, a theorem in HOL
// Light's library: with delta = 1/2 and 0 <= g <= f <= 2^b, n steps are enough if 4096n > 9437b.
//
// The operand and the result are below p. z may be x.
#include "sos/kernel.c"
#include "steps.h"

#if LIMB_BITS == 64
typedef __int128 signed_wide_t;
#else
typedef int64_t signed_wide_t;
#endif

// In digits of BATCH bits, so that dividing by 2^BATCH drops one. The top digit has the sign.
typedef digit_t number_t[DIGITS];

static const digit_t DIGIT_MASK = ((digit_t)1 << BATCH) - 1;

INLINE digit_t sign_mask(const number_t x) { return (digit_t)opaque((limb_t)(x[DIGITS - 1] >> (LIMB_BITS - 1))); }

// The bits of a number from `start` up, as many as fit a limb. The number has `count` words of `width` bits.
INLINE limb_t bits_from(const limb_t *words, int count, int width, int start) {
  limb_t bits = 0;
  UNROLLED for (int j = start / width; j < count && j * width < start + LIMB_BITS; j++) {
    bits |= j * width < start ? words[j] >> (start - j * width) : words[j] << (j * width - start);
  }
  return bits;
}

// z = (a*x + b*y + m*p) / 2^BATCH, which must be exact. z may be x or y.
INLINE void combine(number_t z, digit_t a, const number_t x, digit_t b, const number_t y, digit_t m) {
  signed_wide_t sum = 0;
  UNROLLED for (int j = 0; j < DIGITS; j++) {
    // A compiler that knows a digit to be positive multiplies it as unsigned, and must then correct for a's sign.
    const digit_t x_digit = (digit_t)opaque(x[j]), y_digit = (digit_t)opaque(y[j]);
    const digit_t p_digit = (digit_t)opaque(MODULUS_DIGITS[j]);
    sum += (signed_wide_t)a * x_digit + (signed_wide_t)b * y_digit + (signed_wide_t)m * p_digit;
    if (j) z[j - 1] = (digit_t)sum & DIGIT_MASK;
    sum >>= BATCH;
  }
  z[DIGITS - 1] = (digit_t)sum;
}

// z = (a*x + b*y) / 2^BATCH mod p. It is above -2p and below p, if x and y are so.
INLINE void combine_modulo(number_t z, digit_t a, const number_t x, digit_t b, const number_t y) {
  const limb_t m = (a & sign_mask(x)) + (b & sign_mask(y));  // As if p were added to a negative one.
  const limb_t low = a * (limb_t)x[0] + b * (limb_t)y[0] + m * MODULUS[0];
  combine(z, a, x, b, y, (digit_t)(m - (-low * MU & DIGIT_MASK)));
}

INLINE void copy_digits(number_t z, const number_t x) { UNROLLED for (int j = 0; j < DIGITS; j++) z[j] = x[j]; }

// x = x + p if x is negative, and then x = -x under the mask.
INLINE void raise_and_negate(number_t x, digit_t negates) {
  const digit_t is_negative = sign_mask(x);
  digit_t carry = 0;
  UNROLLED for (int j = 0; j < DIGITS; j++) {
    const digit_t raised = x[j] + ((digit_t)MODULUS_DIGITS[j] & is_negative);
    const digit_t sum = (raised ^ negates) - negates + carry;
    x[j] = j < DIGITS - 1 ? sum & DIGIT_MASK : sum;
    carry = sum >> BATCH;
  }
}

INLINE int is_zero_vartime(const number_t x) {
  digit_t any = 0;
  UNROLLED for (int j = 0; j < DIGITS; j++) any |= x[j];
  return !any;
}

void mont_inverse(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  number_t f, g, d, e;  // d*x = f*R^2 and e*x = g*R^2, mod p.
  UNROLLED for (int j = 0; j < DIGITS; j++) {
    f[j] = (digit_t)MODULUS_DIGITS[j], g[j] = (digit_t)bits_from(x, LIMBS, LIMB_BITS, j * BATCH) & DIGIT_MASK;
    d[j] = 0, e[j] = (digit_t)R_SQUARED_DIGITS[j];
  }
  // Steps wait for each other, and leave the multiplier idle. So d and e lag a batch behind, and catch up between runs.
  matrix_t last = {(digit_t)1 << BATCH, 0, 0, (digit_t)1 << BATCH};
  int64_t zeta = -1;
  number_t first;
  _Pragma("GCC unroll 1") for (int done = 0; done < STEPS; done += BATCH) {
    if (REDUCTION_BRANCHING && is_zero_vartime(g)) break;
    matrix_t t = {1, 0, 0, 1};
    limb_t f_low = f[0], g_low = g[0];
    UNROLLED for (int run = 0; run < RUNS; run++) {
      t = take_run(&zeta, &f_low, &g_low, t);
      if (run == 0) combine_modulo(first, last.u, d, last.v, e);
      if (run == 1) combine_modulo(e, last.q, d, last.r, e);
    }
    copy_digits(d, first);
    combine(first, t.u, f, t.v, g, 0);
    combine(g, t.q, f, t.r, g, 0);
    copy_digits(f, first);
    last = t;
  }
  combine_modulo(d, last.u, d, last.v, e);
  raise_and_negate(d, sign_mask(f));
  raise_and_negate(d, 0);
  UNROLLED for (int j = 0; j < LIMBS; j++) z[j] = bits_from((const limb_t *)d, DIGITS, BATCH, j * LIMB_BITS);
}
