// Limbs of 51 bits in doubles (after Emmart, Zheng and Weems, 2018), with an independent product in each SIMD lane.
//
// Two fused multiply-adds give the halves of a 102-bit product. Each half lands in a fixed binade, where a double's
// bits count in step with its value, so the columns are summed as integers. Rounding must be to nearest.
//
// In each lane, operands need x*y < p*R. Results are below p, or below 2p when lazy. z may be x or y.
// Lazy results chain only if 4p <= R, which five limbs (R = 2^255) do not give a 254-bit modulus.
#include "kernel.h"

typedef double real_t __attribute__((vector_size(8 * LANES)));
typedef uint64_t digit_t __attribute__((vector_size(8 * LANES)));  // Sums are signed, in two's complement.

#include "common/reduced_radix.h"

struct element {
  real_t limbs[LIMBS];  // Whole numbers below D.
};

#define D ((double)(LIMB_MASK + 1))
#define UNITS (1 / __DBL_EPSILON__)  // 2^52 = 2D, which opens the binade where doubles lie 1 apart.
#define HIGH_BASE (UNITS * D)        // Opens the binade where they lie D apart.
#define LOW_BASE (1.5 * UNITS)       // The middle of the first, so that a low half may have either sign.
#define BIAS (UINT64_C(1) << 62)     // Lifts any column above zero, as AVX2 has no signed 64-bit shift.

INLINE real_t broadcast(double x) { return (real_t){0} + x; }
INLINE digit_t bits(real_t x) { return (digit_t)x; }

// Exact, for whole numbers below 2^52.
INLINE real_t to_real(digit_t x) { return (real_t)(x | bits(broadcast(UNITS))) - UNITS; }
INLINE digit_t to_digit(real_t x) { return bits(x + UNITS) - bits(broadcast(UNITS)); }

// x*y + addend, rounded once. WASM promises that only where the device has the feature "fused-madd".
INLINE real_t fused(real_t x, real_t y, real_t addend) {
#ifdef __wasm__
  return __builtin_wasm_relaxed_madd_f64x2(x, y, addend);
#elif __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(x, y, addend);
#else
  UNROLLED for (int i = 0; i < LANES; i++) addend[i] = __builtin_fma(x[i], y[i], addend[i]);
  return addend;
#endif
}

// Adds x*y = H*D + L to two columns: L to t[0] and H to t[1]. Needs whole numbers, 0 <= x < 2D and 0 <= y < D.
// H is x*y/D rounded to nearest, so |L| <= D/2. L stays signed: its bits alone cannot tell which way a tie went.
INLINE void add_product(digit_t t[2], real_t x, real_t y) {
  const real_t high = fused(x, y, broadcast(HIGH_BASE));          // HIGH_BASE + H*D
  const real_t low = fused(x, y, (HIGH_BASE + LOW_BASE) - high);  // LOW_BASE + L
  t[0] += bits(low) - bits(broadcast(LOW_BASE));
  t[1] += bits(high) - bits(broadcast(HIGH_BASE));
}

// floor(column / D), for a column of either sign and below BIAS in size.
INLINE digit_t carry_from(digit_t column) { return ((column + BIAS) >> LIMB_BITS) - (BIAS >> LIMB_BITS); }

// z = x*y/R mod p, by CIOS. If `squares`, y must be x, and row i takes the limbs from i up, doubling all but the first.
INLINE void scan_rows(real_t z[LIMBS], const real_t x[LIMBS], const real_t y[LIMBS], int squares) {
  digit_t t[2 * LIMBS] = {0};
  STRAIGHT for (int i = 0; i < LIMBS; i++) {
    STRAIGHT for (int j = squares ? i : 0; j < LIMBS; j++) {
      add_product(&t[i + j], squares && j > i ? x[i] + x[i] : x[i], y[j]);
    }
    const real_t m = to_real(t[i] * MU & LIMB_MASK);
    STRAIGHT for (int j = 0; j < LIMBS; j++) add_product(&t[i + j], m, broadcast(MODULUS[j]));
    t[i + 1] += carry_from(t[i]);  // Column i is now a multiple of D.
  }

  digit_t *const result = &t[LIMBS];
  STRAIGHT for (int j = 0; j < LIMBS - 1; j++) result[j + 1] += carry_from(result[j]), result[j] &= LIMB_MASK;
  reduce_digits(result, result);
  STRAIGHT for (int j = 0; j < LIMBS; j++) z[j] = to_real(result[j]);
}

void mont_mul(element_t *z, const element_t *x, const element_t *y) { scan_rows(z->limbs, x->limbs, y->limbs, 0); }
void mont_sqr(element_t *z, const element_t *x) { scan_rows(z->limbs, x->limbs, x->limbs, 1); }

void mont_pack(element_t *element, const limb_t values[LANES][LIMBS]) {
  for (int j = 0; j < LIMBS; j++) {
    digit_t limb;
    for (int lane = 0; lane < LANES; lane++) limb[lane] = values[lane][j];
    element->limbs[j] = to_real(limb);
  }
}

void mont_unpack(limb_t values[LANES][LIMBS], const element_t *element) {
  for (int j = 0; j < LIMBS; j++) {
    for (int lane = 0; lane < LANES; lane++) values[lane][j] = to_digit(element->limbs[j])[lane];
  }
}
