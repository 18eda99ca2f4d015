// Limbs of 52 or 55 bits, though WASM has no high half of a product: the integer and floating-point units share it.
//
// Each column of products is summed twice. Integers wrap, and give its low 64 bits exactly. Doubles round, and give all
// of it to within 2^63. Together they fix the column, and so its carry. A 254-bit product then takes some 55 integer
// multiplications, where limbs of 29 bits take 171. It needs neither SIMD nor a fused multiply-add.
//
// An estimate is slow to come, so the low limbs do not wait for one another's quotients. Each jumps instead, times a
// factor D^-k mod p, to the column of the first ordinary step. With 55 bits two steps are left, and a jump adds less
// than p/D to the result. With 52 bits there is room for larger errors (ROOMY): one step is left, and a wider quotient.
//
// The manifest bounds the rounding errors for the order in which the doubles are added here. Change both or neither:
// the gate is unlikely to meet the worst case, and only the proof will notice.
//
// Needs 2p <= R. Operands and results are below p, or below 2p when lazy. z may be x or y.
#include "kernel.h"

typedef limb_t digit_t;

#include "common/not_inlined.h"
#include "common/reduced_radix.h"

// A number, known twice over: exactly mod 2^64, and roughly.
typedef struct {
  uint64_t low;
  double rough;
} twin_t;

#define ZERO ((twin_t){0, -0.0})  // Adding -0.0 costs nothing, where adding 0.0 could change a sign.

// Puts any column in the binade where doubles lie one grain, 2^GRAIN, apart. There a double's bits count grains.
#define OFFSET (0x1.4p52 * (UINT64_C(1) << GRAIN))

INLINE uint64_t bits(double x) {
  uint64_t result;
  __builtin_memcpy(&result, &x, sizeof x);
  return result;
}

// The signed conversion is one instruction. clang would choose the unsigned one if it saw that x is not negative.
INLINE twin_t twin(uint64_t x) { return (twin_t){x, (double)(int64_t)opaque(x)}; }
INLINE twin_t add(twin_t a, twin_t b) { return (twin_t){a.low + b.low, a.rough + b.rough}; }
INLINE twin_t multiply(twin_t a, twin_t b) { return (twin_t){a.low * b.low, a.rough * b.rough}; }

// Limb j of factor i. The double is loaded: V8 would build a constant in an integer register, and move it across.
INLINE twin_t factor(int i, int j) {
  typedef double __attribute__((may_alias)) stored_t;
  // Seeing that a limb shifts a multiplier's mask out, clang would drop the mask, and the proof would lose its way.
  const limb_t limb = FACTORS[i][j];
  return (twin_t){limb && !(limb << LIMB_BITS) ? opaque(limb) : limb, ((const volatile stored_t *)ROUGH_FACTORS[i])[j]};
}

// The sum of x[i]*y[k - i] over i < k - i.
INLINE twin_t half_column(const twin_t x[LIMBS], const twin_t y[LIMBS], int k) {
  twin_t sum = ZERO;
  STRAIGHT for (int i = k < LIMBS ? 0 : k - (LIMBS - 1); i < k - i; i++) sum = add(sum, multiply(x[i], y[k - i]));
  return sum;
}

// Column k of x*y. If y is x, the two halves are one.
INLINE twin_t product_column(const twin_t x[LIMBS], const twin_t y[LIMBS], int k) {
  const twin_t half = half_column(x, y, k), middle = k % 2 ? ZERO : multiply(x[k / 2], y[k / 2]);
  twin_t sum = x == y ? add(add(half, half), middle) : add(half, add(half_column(y, x, k), middle));
  __asm__ volatile("" : "+r"(sum.rough));  // Engines keep the order that they are given; clang would put this off.
  return sum;
}

// A multiplier of p that clears a column's low limb. Jumps to the last column add e*p/D to the result, where e is
// the sum of m[i]*factor/p. So their quotient is the one in [-e, D - e), with e cut short by less than n*2^27.
INLINE uint64_t quotient(uint64_t column, const twin_t m[LIMBS]) {
  if (!ROOMY) return column * MU & LIMB_MASK;
  uint64_t excess = 0;
  STRAIGHT for (int i = 0; i < JUMPS; i++) excess += (m[i].low >> LIMB_BITS / 2) * FRACTIONS[i];
  excess = opaque(excess);
  return ((column * MU + excess) & LIMB_MASK) - excess;
}

// The branch-free form takes p off the result's columns, where that costs nothing, and so learns the sign at once.
INLINE limb_t taken_off(int k) { return REDUCTION_BRANCH_FREE && k >= LIMBS ? MODULUS[k - LIMBS] : 0; }

// z = t, plus p if its top limb is negative. The low limbs come first, and the next product can start on them.
INLINE void add_back_if_negative(volatile limb_t z[LIMBS], const limb_t t[LIMBS]) {
  const limb_t mask = opaque((int64_t)t[LIMBS - 1] >> 63);
  limb_t carry = 0;
  STRAIGHT for (int j = 0; j < LIMBS; j++) {
    const limb_t sum = opaque(t[j] + (MODULUS[j] & mask)) + carry;
    z[j] = j < LIMBS - 1 ? sum & LIMB_MASK : sum;
    carry = sum >> LIMB_BITS;
  }
}

// z = x*y/R mod p.
INLINE void scan_columns(limb_t z[LIMBS], const twin_t x[LIMBS], const twin_t y[LIMBS]) {
  twin_t m[LIMBS], next = product_column(x, y, 0);
  limb_t t[LIMBS], coarse = 0, fine = 0;
  STRAIGHT for (int k = 0; k < 2 * LIMBS - 1; k++) {  // The carry into column k is coarse + fine.
    const twin_t product = next;
    if (k < 2 * LIMBS - 2) next = product_column(x, y, k + 1);  // A column ahead, to be ready in time.

    // Terms go in as they become known, and opaque() holds them to that order. Adding the offset first spares the last
    // term two additions, but rounds every sum to a grain.
    twin_t sum = {product.low, ROOMY ? product.rough + OFFSET : ZERO.rough};
    STRAIGHT for (int i = 0; i < k && i < LIMBS; i++) {
      const int j = k - (i < JUMPS ? JUMPS : i);
      if (j >= 0 && j < LIMBS) sum.low = opaque(sum.low), sum = add(sum, multiply(m[i], factor(i, j)));
    }
    sum.low = opaque(opaque(sum.low) + (coarse - taken_off(k)));

    const int steps = k >= JUMPS && k < LIMBS;
    if (steps) {
      sum.low += fine;
      m[k] = twin(quotient(sum.low, m));
      sum = add(sum, multiply(m[k], factor(k, 0)));  // Now a multiple of D.
    }

    // The column is so many grains and a rest. That is within 2^63 of zero, so the low bits give it.
    const uint64_t grains = bits(ROOMY ? sum.rough : product.rough + sum.rough + OFFSET) - bits(OFFSET);
    uint64_t rest = sum.low - (grains << GRAIN);
    if (k > 0 && !steps) {  // `fine` goes in last, so that it crosses the column in two instructions.
      rest = opaque(rest) + fine;
      __asm__ volatile("" : "+r"(rest));
    }
    if (k < JUMPS) m[k] = twin((k ? rest : sum.low) & LIMB_MASK);  // It leaves, to come back times its factor.
    if (k >= LIMBS) t[k - LIMBS] = rest & LIMB_MASK;
    coarse = grains << (GRAIN - LIMB_BITS);
    fine = (int64_t)rest >> LIMB_BITS;
  }
  t[LIMBS - 1] = opaque(coarse - taken_off(2 * LIMBS - 1)) + fine;
  REDUCTION_BRANCH_FREE ? add_back_if_negative(z, t) : reduce_digits(z, t);
  keep_from_being_inlined();
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  twin_t a[LIMBS], b[LIMBS];
  STRAIGHT for (int j = 0; j < LIMBS; j++) a[j] = twin(x[j]), b[j] = twin(y[j]);
  scan_columns(z, a, b);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  twin_t a[LIMBS];
  STRAIGHT for (int j = 0; j < LIMBS; j++) a[j] = twin(x[j]);
  scan_columns(z, a, a);
}
