// Inverses by division steps (Bernstein and Yang, 2019). Each step halves g, after adding or subtracting f, and STEPS
// of them bring any g to zero and f to plus or minus the GCD. A batch of steps looks only at the low limbs, and gives a
// matrix, which is then applied to the whole numbers. The branching form skips runs of zeros, and stops when it is
// done.
//
// The operand and the result are below p. z may be x.
#include "sos/kernel.c"

#if LIMB_BITS == 64
typedef int64_t signed_limb_t;
typedef __int128 signed_wide_t;
#else
typedef int32_t signed_limb_t;
typedef int64_t signed_wide_t;
#endif

enum { BATCH = LIMB_BITS - 3 };  // Steps. It leaves room for a sum of three products in signed_wide_t.

typedef limb_t number_t[LIMBS + 1];  // In two's complement.

// A batch takes (f, g) to (u*f + v*g, q*f + r*g) / 2^BATCH. The sizes of each row's entries add up to 2^BATCH at most.
typedef struct {
  limb_t u, v, q, r;
} matrix_t;

INLINE limb_t sign_mask(limb_t x) { return opaque((limb_t)((signed_limb_t)x >> (LIMB_BITS - 1))); }

INLINE limb_t negated_if(limb_t mask, limb_t x) { return (x ^ mask) - mask; }

INLINE matrix_t take_steps(limb_t *delta, limb_t f, limb_t g) {
  matrix_t t = {1, 0, 0, 1};
  for (int i = 0; i < BATCH; i++) {
    const limb_t is_odd = opaque(-(g & 1)), swaps = is_odd & sign_mask(-*delta);
    g += negated_if(swaps, f) & is_odd;
    t.q += negated_if(swaps, t.u) & is_odd;
    t.r += negated_if(swaps, t.v) & is_odd;
    f += g & swaps;  // g is now g - f, so this is the old g.
    t.u = (t.u + (t.q & swaps)) << 1;
    t.v = (t.v + (t.r & swaps)) << 1;
    *delta = negated_if(swaps, *delta) + 1;
    g >>= 1;
  }
  return t;
}

INLINE matrix_t take_steps_vartime(limb_t *delta, limb_t f, limb_t g) {
  matrix_t t = {1, 0, 0, 1};
  for (int left = BATCH;;) {
    const int zeros = __builtin_ctzll(g | (limb_t)1 << left);
    g >>= zeros, t.u <<= zeros, t.v <<= zeros;
    *delta += zeros, left -= zeros;
    if (!left) return t;
    if ((signed_limb_t)*delta > 0) {
      const limb_t old_f = f;
      *delta = -*delta, f = g, g = -old_f;
      t = (matrix_t){t.q, t.r, -t.u, -t.v};
    }
    // The next 1 - delta steps swap nothing, so one multiple of f serves several. f*(2 - f*f) is 1/f mod 64.
    const int unswapped = 1 - (int)*delta, bits = unswapped < left ? unswapped : left;
    const limb_t k = g * f * (f * f - 2) & (((limb_t)1 << bits) - 1) & 63;
    g += k * f, t.q += k * t.u, t.r += k * t.v;
  }
}

INLINE signed_wide_t times(limb_t factor, const number_t x, int j) {
  return (signed_limb_t)factor * (j < LIMBS ? (signed_wide_t)x[j] : (signed_limb_t)x[j]);
}

// z = (a*x + b*y + m*p) / 2^BATCH, which must be exact. z is neither x nor y.
INLINE void combine(number_t z, limb_t a, const number_t x, limb_t b, const number_t y, limb_t m) {
  limb_t t[LIMBS + 2];
  signed_wide_t sum = 0;
  UNROLLED for (int j = 0; j <= LIMBS; j++) {
    sum += times(a, x, j) + times(b, y, j) + (j < LIMBS ? times(m, MODULUS, j) : 0);
    t[j] = (limb_t)sum;
    sum >>= LIMB_BITS;
  }
  t[LIMBS + 1] = (limb_t)sum;
  UNROLLED for (int j = 0; j <= LIMBS; j++) z[j] = t[j] >> BATCH | t[j + 1] << (LIMB_BITS - BATCH);
}

// The m that makes the division exact, and keeps a result above -2p and below p, if x and y are so.
INLINE limb_t multiple_of_modulus(limb_t a, const number_t x, limb_t b, const number_t y) {
  const limb_t m = (a & sign_mask(x[LIMBS])) + (b & sign_mask(y[LIMBS]));  // As if p were added to a negative one.
  const limb_t low = a * x[0] + b * y[0] + m * MODULUS[0];
  return m - (-low * MU & (((limb_t)1 << BATCH) - 1));
}

INLINE void apply(matrix_t t, number_t x, number_t y, int is_modular) {
  number_t new_x, new_y;
  combine(new_x, t.u, x, t.v, y, is_modular ? multiple_of_modulus(t.u, x, t.v, y) : 0);
  combine(new_y, t.q, x, t.r, y, is_modular ? multiple_of_modulus(t.q, x, t.r, y) : 0);
  UNROLLED for (int j = 0; j <= LIMBS; j++) x[j] = new_x[j], y[j] = new_y[j];
}

INLINE void add_modulus_if_negative(number_t x) {
  const limb_t mask = sign_mask(x[LIMBS]);
  limb_t carry = 0;
  UNROLLED for (int j = 0; j < LIMBS; j++) x[j] = add_carry(x[j], MODULUS[j] & mask, &carry);
  x[LIMBS] += carry;
}

INLINE int is_zero_vartime(const number_t x) {
  limb_t any = 0;
  UNROLLED for (int j = 0; j <= LIMBS; j++) any |= x[j];
  return !any;
}

void mont_inverse(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  number_t f = {0}, g = {0}, d = {0}, e = {0};  // d*x = f*R^2 and e*x = g*R^2, mod p.
  copy_limbs(f, MODULUS);
  copy_limbs(g, x);
  copy_limbs(e, R_SQUARED);
  limb_t delta = 1;
  _Pragma("nounroll") for (int done = 0; done < STEPS; done += BATCH) {
    if (REDUCTION_BRANCHING && is_zero_vartime(g)) break;
    const matrix_t t = REDUCTION_BRANCHING ? take_steps_vartime(&delta, f[0], g[0]) : take_steps(&delta, f[0], g[0]);
    apply(t, f, g, 0);
    apply(t, d, e, 1);
  }
  add_modulus_if_negative(d);
  const limb_t is_negative = sign_mask(f[LIMBS]);
  limb_t carry = is_negative & 1;
  UNROLLED for (int j = 0; j <= LIMBS; j++) d[j] = add_carry(d[j] ^ is_negative, 0, &carry);
  add_modulus_if_negative(d);
  copy_limbs(z, d);
}
