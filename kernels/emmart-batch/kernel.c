// Batches on Emmart's split (see kernels/emmart): two fused multiply-adds give the halves of a product of 51-bit limbs.
// Operands and results are ordinary limbs, which are moved into lanes and back inside the call.
//
// A quotient takes some forty cycles to come and be used, and the work is arranged around that wait:
// - Only the last two limbs of the low half take ordinary steps. Each of the others needs no quotient, but jumps to
//   the column of the first step. A jump adds less than p/D to the result.
// - Two pairs of lanes take turns, and each sums its next column while it waits.
//
// It is tuned for Chromium's V8. In Node 20, float-carries has the faster batches on a 381-bit modulus.
//
// Operands and results are below p, or below 2p when lazy. z may be x or y. One product costs as much as four.
#include "common/limbs.h"

#define STRAIGHT _Pragma("clang loop unroll(full)")
#define PAIRS 2
#define EACH_PAIR(pair) STRAIGHT for (int pair = 0; pair < PAIRS; pair++)

typedef double real_t __attribute__((vector_size(16)));
typedef uint64_t digit_t __attribute__((vector_size(16)));

#define D ((double)(LIMB_MASK + 1))
#define UNITS 0x1p52              // Opens the binade where doubles lie 1 apart.
#define HIGH_BASE (UNITS * D)     // Opens the binade where they lie D apart.
#define LOW_BASE (1.5 * UNITS)    // The middle of the first, so that a low half may have either sign.
#define LIFT (UINT64_C(1) << 62)  // Keeps a column above zero, as a signed shift is slow on x86.

// Has x computed at this point, and hides what it is. Engines keep the order that they are given; clang would not.
#define PIN(x) __asm__ volatile("" : "+r"(x))

// An engine builds a vector constant in three instructions at every use. A pinned one is built once, and then loaded.
typedef struct {
  real_t units, high_base, both_bases, mu, factors[LIMBS][LIMBS];
  digit_t mask, modulus[LIMBS], starts[2 * LIMBS];
} constants_t;

// Two products in progress. m[i] is the limb that jumps from column i, or its quotient.
typedef struct {
  real_t x[LIMBS], y[LIMBS], m[LIMBS];
  digit_t columns[2 * LIMBS];
} pair_t;

INLINE digit_t digits(uint64_t x) {
  digit_t both = {x, x};
  PIN(both);
  return both;
}

INLINE uint64_t bits(double x) { return ((digit_t)(real_t){x})[0]; }
INLINE real_t reals(double x) { return (real_t)digits(bits(x)); }

// Whether column k has a term x[i]*y[k - i]. A square takes those with i < k - i twice, and leaves out the rest.
INLINE int has_product(int k, int i, int squares) { return k - i >= (squares ? i : 0) && k - i < LIMBS; }

// The column at which m[i] times factor i starts, and whether that reaches column k.
INLINE int landing(int i) { return i < JUMPS ? JUMPS : i; }
INLINE int has_share(int k, int i) { return k >= landing(i) && k < landing(i) + LIMBS; }

// Column k starts at minus the bases that it will be given, and the lift that the carry into it will bring.
INLINE uint64_t start_of_column(int k, int squares) {
  uint64_t start = (k < 2 * LIMBS - 1 ? LIFT : 0) - (k > 0 ? LIFT >> LIMB_BITS : 0);
  STRAIGHT for (int i = 0; i < LIMBS; i++) {
    start -= (has_product(k, i, squares) + has_share(k, i)) * bits(LOW_BASE);
    start -= (has_product(k - 1, i, squares) + has_share(k - 1, i)) * bits(HIGH_BASE);
  }
  return start;
}

INLINE void build_constants(constants_t *c, int squares) {
  c->units = reals(UNITS), c->high_base = reals(HIGH_BASE), c->both_bases = reals(HIGH_BASE + LOW_BASE);
  c->mu = reals(MU), c->mask = digits(LIMB_MASK);
  STRAIGHT for (int j = 0; j < LIMBS; j++) {
    c->modulus[j] = digits(MODULUS[j]);
    STRAIGHT for (int i = 0; i < LIMBS; i++) c->factors[i][j] = reals(FACTORS[i][j]);
  }
  STRAIGHT for (int k = 0; k < 2 * LIMBS; k++) c->starts[k] = digits(start_of_column(k, squares));
}

// Exact, for whole numbers below 2^52.
INLINE real_t to_real(const constants_t *c, digit_t x) { return (real_t)(x | (digit_t)c->units) - c->units; }

// x*y = H*D + L, with |L| <= D/2, as the bits of LOW_BASE + L and HIGH_BASE + H*D. Needs 0 <= x < 2D and 0 <= y < D.
INLINE void split_product(const constants_t *c, digit_t halves[2], real_t x, real_t y) {
  const real_t high = __builtin_wasm_relaxed_madd_f64x2(x, y, c->high_base);
  halves[0] = (digit_t)__builtin_wasm_relaxed_madd_f64x2(x, y, c->both_bases - high), halves[1] = (digit_t)high;
}

// Adds x*y to columns k and k + 1.
INLINE void add_term(const constants_t *c, pair_t *s, int k, real_t x, real_t y) {
  digit_t halves[2];
  split_product(c, halves, x, y);
  s->columns[k + 1] += halves[1], s->columns[k] += halves[0];
  PIN(s->columns[k + 1]);
  PIN(s->columns[k]);
}

INLINE void add_share(const constants_t *c, pair_t *s, int k, int i) {
  if (has_share(k, i)) add_term(c, s, k, s->m[i], c->factors[i][k - landing(i)]);
}

// Gives column k its terms of x*y, and those of m[i] for each i below k - 1.
INLINE void open_column(const constants_t *c, pair_t *s, int k, int squares) {
  s->columns[k + 1] = c->starts[k + 1];
  STRAIGHT for (int i = 0; i < LIMBS; i++) {
    if (has_product(k, i, squares)) add_term(c, s, k, squares && i < k - i ? s->x[i] + s->x[i] : s->x[i], s->y[k - i]);
  }
  STRAIGHT for (int i = 0; i < k - 1 && i < LIMBS; i++) add_share(c, s, k, i);
}

// Carries into column k, which has all its other terms but that of m[k], and finds m[k] if there is one.
INLINE void close_column(const constants_t *c, pair_t *s, int k) {
  if (k > 0) s->columns[k] += s->columns[k - 1] >> LIMB_BITS;
  if (k >= LIMBS) return;
  digit_t halves[2] = {s->columns[k]};
  if (k >= JUMPS) split_product(c, halves, to_real(c, halves[0] & c->mask), c->mu);
  s->m[k] = to_real(c, halves[0] & c->mask);  // The bases are multiples of D.
  PIN(s->m[k]);
}

// Carries into the top column, and writes out the upper half: less p if it reaches p, unless lazy.
INLINE void finish(const constants_t *c, pair_t *s, limb_t first[LIMBS], limb_t second[LIMBS]) {
  digit_t *const t = &s->columns[LIMBS], less[LIMBS], borrow = {0};
  close_column(c, s, 2 * LIMBS - 1);
  STRAIGHT for (int j = 0; j < LIMBS; j++) {
    if (j < LIMBS - 1) t[j] &= c->mask;  // The top limb has a further bit if 2p > R.
    if (REDUCTION_LAZY) continue;
    digit_t difference = t[j] - c->modulus[j];
    PIN(difference);
    difference -= borrow, less[j] = difference & c->mask, borrow = difference >> 63;
    PIN(borrow);
  }
  STRAIGHT for (int j = 0; j < LIMBS; j++) {
    const digit_t limb = REDUCTION_LAZY ? t[j] : less[j] ^ ((less[j] ^ t[j]) & -borrow);
    first[j] = limb[0], second[j] = limb[1];
  }
}

// z[i] = x[i]*y[i]/R mod p, for each i below count. If `squares`, y must be x.
INLINE void run_batch(element_t *z, const element_t *x, const element_t *y, size_t count, int squares) {
  constants_t c;
  build_constants(&c, squares);
  _Pragma("nounroll") for (size_t done = 0; done < count; done += 2 * PAIRS) {
    size_t at[2 * PAIRS];  // A lane that would pass the end repeats the first lane. All are read before any is written.
    STRAIGHT for (size_t lane = 0; lane < 2 * PAIRS; lane++) at[lane] = done + lane < count ? done + lane : done;

    pair_t s[PAIRS];
    EACH_PAIR(i) {
      STRAIGHT for (int j = 0; j < LIMBS; j++) {
        s[i].x[j] = to_real(&c, (digit_t){x[at[2 * i]][j], x[at[2 * i + 1]][j]});
        s[i].y[j] = to_real(&c, (digit_t){y[at[2 * i]][j], y[at[2 * i + 1]][j]});
      }
      s[i].columns[0] = c.starts[0];
    }
    EACH_PAIR(i) open_column(&c, &s[i], 0, squares);
    STRAIGHT for (int k = 0; k < 2 * LIMBS - 1; k++) {
      EACH_PAIR(i) close_column(&c, &s[i], k);
      if (k < 2 * LIMBS - 2) EACH_PAIR(i) open_column(&c, &s[i], k + 1, squares);
      if (k < LIMBS) EACH_PAIR(i) add_share(&c, &s[i], k, k), add_share(&c, &s[i], k + 1, k);
    }
    EACH_PAIR(i) finish(&c, &s[i], z[at[2 * i]], z[at[2 * i + 1]]);
  }
}

void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  run_batch(z, x, y, count, 0);
}

void mont_sqr_batch(element_t *z, const element_t *x, size_t count) { run_batch(z, x, x, count, 1); }

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  mont_mul_batch((element_t *)z, (const element_t *)x, (const element_t *)y, 1);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { mont_sqr_batch((element_t *)z, (const element_t *)x, 1); }
