// CIOS on mulx, adcx and adox, with next to no waiting for quotients. D is 2^64, and n is LIMBS.
//
// An ordinary round must multiply its low limb by MU before its row can start. Here the first n - 2 limbs jump
// instead: with rho = 1/D mod p, a low limb k is worth k*rho one limb higher. The last two go together, by one quotient
// of two limbs. That divides what the jumps added by D, so one subtraction still reduces the result.
//
// Operands are below a limit X, and the unreduced result is below X^2/R + p + rho/D. The manifest requires that to be
// at most 2p, with 2p <= R, X + rho <= R and 2 <= n <= 6. It gives:
//   RHO          rho
//   MU_HIGH      the limb above MU in -1/p mod D^2
//   SQUARE_FITS  whether 2X + rho <= R. If not, a square is a product
//   EARLY_STEP   whether a lone product starts with a step on x. It may be left out
#pragma once
#include "common/adx_rows.h"
#include "common/reduce.h"

static const limb_t ALL_ONES = LIMB_MASK;

#ifdef __cplusplus
#define COPY_OF(limb) static_cast<const limb_t &>(+limb)
#else
#define COPY_OF(limb) ((limb_t){limb})
#endif

// clang-format off
// A square's limbs are fresh, so they lie in registers, and rdx is the first.
#define IN_REGISTERS_1 [v0] "d"(v[0])
#define IN_REGISTERS_2 IN_REGISTERS_1, [v1] "r"(v[1])
#define IN_REGISTERS_3 IN_REGISTERS_2, [v2] "r"(v[2])
#define IN_REGISTERS_4 IN_REGISTERS_3, [v3] "r"(v[3])
#define IN_REGISTERS_5 IN_REGISTERS_4, [v4] "r"(v[4])
#define IN_REGISTERS_6 IN_REGISTERS_5, [v5] "m"(COPY_OF(v[5]))  // A copy, to leave room for a frame pointer.

// t[0..length] += v[0] * v[0..length). The sum must fit. The longest row comes first, so it only sets t.
INLINE void add_square_row(limb_t *t, const limb_t *v, int length) {
  limb_t low, high;
  if (length == LIMBS) SET_ROW(JOIN(IN_REGISTERS_, LIMBS));
  else if (length == 5) ADD_ROW(5, IN_REGISTERS_5);
  else if (length == 4) ADD_ROW(4, IN_REGISTERS_4);
  else if (length == 3) ADD_ROW(3, IN_REGISTERS_3);
  else if (length == 2) ADD_ROW(2, IN_REGISTERS_2);
  else ADD_ROW(1, IN_REGISTERS_1);
}

#define ADD_PRODUCT_OR_ROUND_UP(j, next)            \
  ".if " #j " == 0                              \n" \
  "  adcx %[ones], %[t1]                        \n" \
  ".else                                        \n" \
     ADD_PRODUCT(j, next)                           \
  ".endif                                       \n"

#define ADD_PRODUCT_OF_PARITY_OR_ROUND_UP(j, next)  \
  ".if " #j " > 0                               \n" \
     ADD_PRODUCT_OF_PARITY(j, next)                 \
  ".elseif \\parity == 0                        \n" \
  "  add %[ones], %[t1]                         \n" \
  ".endif                                       \n"

#if ONE_CHAIN
#define ADD_LOW_QUOTIENT_PRODUCTS \
  EACH_PARITY(EACH_LIMB(ADD_PRODUCT_OF_PARITY_OR_ROUND_UP) CARRY_INTO_TOP(LIMBS) "adc $0, %[top] \n")
#else
#define ADD_LOW_QUOTIENT_PRODUCTS                   \
  "xor %k[low], %k[low]                         \n" \
  EACH_LIMB(ADD_PRODUCT_OR_ROUND_UP)                \
  "adox %[zero], " T(LIMBS) "                   \n" \
  "adcx %[zero], %[top]                         \n" \
  "adox %[zero], %[top]"
#endif

// t[0..n+1] += m*p, for the low limb m of a quotient that clears t[0] and t[1]. Leaves those two wrong, and saves a
// product: all that m*p[0] does is round the sum in t[1] up to a multiple of D, and adding D - 1 carries just as far.
INLINE void add_low_quotient_row(limb_t t[LIMBS + 2], limb_t m) {
  const limb_t *const v = MODULUS;
  limb_t low, high;
  __asm__ volatile(ADD_LOW_QUOTIENT_PRODUCTS
                   : EACH_LIMB(UPDATES_T) [top] "+&r"(t[LIMBS + 1]), [low] "=&r"(low), [high] "=&r"(high)
                   : EACH_LIMB(IN_MEMORY) "d"(m), [zero] "m"(ZERO), [ones] "m"(ALL_ONES),
                     [t0] "i"(0)  // Named, but never assembled.
                   : "cc");
}

#define SUBTRACT(j, next)                           \
  "mov " T(j) ", " U(j) "                       \n" \
  "sbb %[v" #j "], " U(j) "                     \n"
#define KEEP_UNLESS_BORROWED(j, next)               \
  "cmovnc " U(j) ", " T(j) "                    \n"

// t -= p, unless that borrows.
INLINE void subtract_modulus_if_possible(limb_t t[LIMBS]) {
  const limb_t *const v = MODULUS;
  limb_t u[LIMBS];
  int borrowed;  // Unused: this and the "i" only end lists of operands, after their last comma.
  __asm__("xor %k[u0], %k[u0]  \n"
          EACH_LIMB(SUBTRACT)
          EACH_LIMB(KEEP_UNLESS_BORROWED)
          : EACH_LIMB(UPDATES_LIMB) EACH_LIMB(WRITES_U) "=@ccc"(borrowed)
          : EACH_LIMB(IN_MEMORY) "i"(0));
}
// clang-format on

// A product between its rounds. It starts as zeros.
typedef struct {
  limb_t t[2 * LIMBS];    // The sum, which round i keeps in limbs i and up.
  limb_t doubled[LIMBS];  // For a square: from limb i up, the row that x[i] multiplies.
} scan_t;

// Adds x * y[i] at limb i. For a square, adds x[i] * (x[i] + 2 * the limbs above it) at limb 2i: see square.h.
INLINE void add_operand_row(scan_t *s, const limb_t x[LIMBS], const limb_t y[LIMBS], int i, int squares) {
  if (squares && SQUARE_FITS) {
    limb_t *const v = s->doubled;
    if (i == 0) FLAT for (int j = 2; j < LIMBS; j++) v[j] = 2 * x[j] + opaque(x[j - 1] >> 63);  // A shld is slower.
    v[i] = x[i];
    if (i + 1 < LIMBS) v[i + 1] = 2 * x[i + 1];
    add_square_row(s->t + 2 * i, v + i, LIMBS - i);
  } else if (i == 0) {
    set_row(s->t, x, y[0]);
  } else {
    add_row(s->t + i, x, y[i]);
  }
}

// Round i of n. The last one leaves x*y/R mod p, unreduced, in the top n limbs.
INLINE void scan_round(scan_t *s, const limb_t x[LIMBS], const limb_t y[LIMBS], int i, int squares) {
  if (i < LIMBS - 1) {  // Limbs i and up stay below D * (x + rho), or D * (2x + rho) for a square.
    if (i > 0) add_row(s->t + i, RHO, s->t[i - 1]);
    add_operand_row(s, x, y, i, squares);
    return;
  }
  // A square's last row lies above the two limbs that remain, so their quotient need not wait for it.
  const int row_waits = squares && SQUARE_FITS;
  if (!row_waits) add_operand_row(s, x, y, i, squares);

  limb_t *const t = s->t + LIMBS - 2;
  const wide_t m = (wide_t)t[0] * MU;  // The quotient is -t/p mod D^2. t[1] comes last, so it is added last.
  const limb_t m_high = opaque((limb_t)(m >> 64) + t[0] * MU_HIGH) + t[1] * MU;
  add_low_quotient_row(t, (limb_t)m);
  if (row_waits) add_operand_row(s, x, y, i, squares);
  add_row(t + 1, MODULUS, m_high);
}

// z = the result of the last round, reduced as the variant asks.
INLINE void finish_scan(limb_t z[LIMBS], scan_t *s) {
  limb_t *const t = s->t + LIMBS;
  if (!REDUCTION_BRANCH_FREE) return reduce_once(z, t, 0);
  subtract_modulus_if_possible(t);
  FLAT for (int j = 0; j < LIMBS; j++) z[j] = t[j];
}

#if EARLY_STEP
// Rounds 0 and 1, as (x/D mod p) * y[0] + x * y[1]. That step takes the place of a jump, and does not wait for y, so
// in a chain it fills the wait for the last product's subtraction. It needs n >= 3, and the bounds with p for rho.
INLINE void scan_two_rounds(scan_t *s, const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  FLAT for (int j = 0; j < LIMBS; j++) s->t[j] = x[j];
  add_row(s->t, MODULUS, x[0] * MU);
  scale_row(s->t + 1, y[0]);
  add_row(s->t + 1, x, y[1]);
}
#endif

// z = x*y/R mod p. z may be x or y. If `squares`, y must be x.
INLINE void scan(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS], int squares) {
  scan_t s = {0};
  int done = 0;
#if EARLY_STEP
  if (!squares) scan_two_rounds(&s, x, y), done = 2;
#endif
  FLAT for (int i = 0; i < LIMBS; i++) {
    if (i >= done) scan_round(&s, x, y, i, squares);
  }
  finish_scan(z, &s);
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { scan(z, x, y, 0); }
void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { scan(z, x, x, 1); }
