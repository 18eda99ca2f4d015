// Product scanning on WASM's wide arithmetic, which has a 128-bit product and a 128-bit sum, but no carry flag.
//
// A column outgrows 128 bits, so it has two sums: one for low words, and one for high words, which belongs to the next
// column. A product that is known to be small goes whole into the first, in one addition. Those of a top limb are, and
// so are those of a small constant.
//
// The low n - 2 limbs jump, each times a factor D^-k mod p, to column n - 2. The last two share one quotient. So a
// product takes 2n^2 + 2 multiplications, and waits for one quotient. Limbs of 60 bits would need one sum a column, but
// half as many products again, and are slower.
//
// Needs 2p <= R. Operands and results are below p. z may be x or y.
#include "common/limbs.h"
#include "common/not_inlined.h"

#define STRAIGHT CLANG_HINT("clang loop unroll(full)")

// A number of two words. Only the compiler ever holds `is_set`, which spares the additions of zero.
typedef struct {
  limb_t low, high;
  int is_set;
} pair_t;

INLINE pair_t pair(limb_t low, limb_t high) { return (pair_t){low, high, 1}; }
INLINE pair_t word(limb_t x) { return pair(x, 0); }

// These two are volatile assembly, since V8 keeps the order of instructions and of their operands, and clang does not.
// On x86-64 V8 puts a product's first factor in rax, and leaves a sum in the registers of its first term.
INLINE pair_t multiply(limb_t a, limb_t b) {
  limb_t low, high;
  __asm__ volatile("local.get %2\n local.get %3\n i64.mul_wide_u\n local.set %1\n local.set %0"
                   : "=r"(low), "=r"(high)
                   : "r"(a), "r"(b));
  return pair(low, high);
}

INLINE pair_t add(pair_t a, pair_t b) {
  if (!a.is_set || !b.is_set) return a.is_set ? a : b;
  limb_t low, high;
  __asm__ volatile(
      "local.get %2\n local.get %3\n local.get %4\n local.get %5\n i64.add128\n local.set %1\n local.set %0"
      : "=r"(low), "=r"(high)
      : "r"(a.low), "r"(a.high), "r"(b.low), "r"(b.high));
  return pair(low, high);
}

// Its value is sum + next*D. Only the compiler ever holds `taken`: the whole products in sum are below taken*D.
typedef struct {
  pair_t sum, next;
  limb_t taken;
} column_t;

#define ROOM (LIMB_MASK - 8 * LIMBS)  // For whole products, beside a column's words and its carry.
#define SMALL (LIMB_MASK / 5 * 3)     // A larger product would take the room of two others.

// Adds a*b, which is below limit*D.
INLINE void add_product(column_t *column, limb_t a, limb_t b, limb_t limit) {
  const pair_t product = multiply(a, b);
  if (limit < SMALL && limit <= ROOM - column->taken) {
    column->sum = add(column->sum, product);
    column->taken += limit;
  } else {
    column->sum = add(column->sum, word(product.low));
    column->next = add(column->next, word(product.high));
  }
}

// Adds m times limb j of factor i. On long moduli the adders are the limit, and a load spares them an immediate.
INLINE void add_share(column_t *column, limb_t m, int i, int j) {
  const volatile limb_t *const in_memory = FACTORS_IN_MEMORY[i];
  add_product(column, LIMBS > 4 && i < JUMPS ? in_memory[j] : FACTORS[i][j], m, FACTORS[i][j]);
}

// The most that limb j of an operand can be, and of twice an operand.
INLINE limb_t most(int j) { return j == LIMBS - 1 ? MODULUS[j] : LIMB_MASK; }
INLINE limb_t most_doubled(int j) { return most(j) << 1 | 1; }

// Adds a*b, where a and b are at most those limits.
INLINE void add_term(column_t *column, limb_t a, limb_t a_limit, limb_t b, limb_t b_limit) {
  add_product(column, a, b, (limb_t)((wide_t)a_limit * b_limit >> LIMB_BITS) + 1);
}

// Adds column k of x*y. Row i of a square is x[i] times itself, and times twice the number in the limbs above it.
INLINE void add_terms(column_t *column, const limb_t x[LIMBS], const limb_t y[LIMBS], int k, int squares) {
  STRAIGHT for (int i = k < LIMBS ? 0 : k - (LIMBS - 1); i <= k && i < LIMBS; i++) {
    const int j = k - i;
    if (!squares || i == j) {
      add_term(column, x[i], most(i), y[j], most(j));
    } else if (i < j) {
      const limb_t from_below = j > i + 1 ? x[j - 1] >> (LIMB_BITS - 1) : 0;
      add_term(column, x[j] << 1 | from_below, most_doubled(j), x[i], most(i));
    }
  }
}

// On x86-64 V8 makes a conditional move of this. It is assembly, since clang may make a branch of several in a row.
INLINE limb_t if_negative(limb_t sign, limb_t then, limb_t otherwise) {
  limb_t result;
  __asm__("local.get %1\n local.get %2\n local.get %3\n i64.const 0\n i64.lt_s\n i64.select\n local.set %0"
          : "=r"(result)
          : "r"(then), "r"(otherwise), "r"(sign));
  return result;
}

// z = t, less p if t reaches p. Needs t < 2p.
INLINE void subtract_if_possible(limb_t z[LIMBS], const limb_t t[LIMBS]) {
  limb_t less[LIMBS];  // t + (R - p), mod R
  limb_t addend = MINUS_MODULUS[0];
  STRAIGHT for (int j = 0; j < LIMBS; j++) {
    // A carry goes straight into the next limb of R - p, unless that is all ones and has no room for it.
    const limb_t above = j + 1 < LIMBS && MINUS_MODULUS[j + 1] != LIMB_MASK ? MINUS_MODULUS[j + 1] : 0;
    pair_t sum = j + 1 < LIMBS ? add(pair(addend, above), word(t[j])) : word(addend + t[j]);
    if (j > 0 && MINUS_MODULUS[j] == LIMB_MASK) sum = add(sum, word(LIMB_MASK));
    less[j] = sum.low, addend = sum.high;
  }
  volatile limb_t *const in_order = z;  // The next product starts on the low limbs.
  STRAIGHT for (int j = 0; j < LIMBS; j++) in_order[j] = if_negative(less[LIMBS - 1], t[j], less[j]);
}

// z = x*y/R mod p. If `squares`, y must be x.
INLINE void scan_columns(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS], int squares) {
  limb_t m[LIMBS], t[LIMBS];
  column_t below = {0};
  STRAIGHT for (int k = 0; k < 2 * LIMBS - 1; k++) {
    // A high column's carry waits for the quotient, so it goes in last. A low one's comes early, and starts the sum.
    column_t column = {0};
    if (k < LIMBS) column.sum = below.next;
    add_terms(&column, x, y, k, squares);
    STRAIGHT for (int i = 0; i < (k < LIMBS ? JUMPS : LIMBS); i++) {
      const int j = k - (i < JUMPS ? JUMPS : i);
      if (j >= 0 && j < LIMBS) add_share(&column, m[i], i, j);
    }
    if (k >= LIMBS) column.sum = add(column.sum, below.next);
    if (k > 1) column.sum = add(column.sum, word(below.sum.high));

    const limb_t low = column.sum.low;
    if (k < JUMPS) {
      m[k] = low;  // It leaves this column, to come back times its factor.
    } else if (k == JUMPS) {
      const pair_t quotient = multiply(MU, low);
      m[k] = quotient.low;
      m[k + 1] = opaque(quotient.high + low * MU_HIGH);
    } else if (k == JUMPS + 1) {
      m[k] += low * MU;
      // m[k - 1]*p[0] is never formed. Its carry is below D, and would round this column up to a multiple of D.
      column.sum = add(column.sum, word(LIMB_MASK));
      add_share(&column, m[k - 1], k - 1, 1);
      add_share(&column, m[k], k, 0);
    } else {
      t[k - LIMBS] = low;
    }
    below = column;
  }
  t[LIMBS - 1] = below.sum.high + below.next.low;
  subtract_if_possible(z, t);
  keep_from_being_inlined();
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { scan_columns(z, x, y, 0); }
void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { scan_columns(z, x, x, 1); }
