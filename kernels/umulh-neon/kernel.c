// Batches on both halves of an AArch64 core at once: two products on NEON, and a third on mul and umulh.
//
// On the Neoverse N1 model, both halves of a 64-bit product take six cycles, and a pair of 32-bit ones takes one. So
// a scalar product lasts a little longer than a pair on 29-bit digits, and its rows are dealt out between their
// columns. A second pair in each group wins nothing on the models. The rows are those of cios-umulh. They also serve
// single products, and make the last subtraction for the lanes.
//
// The schedule was chosen on llvm-mca's models, and checked under emulation. No board has timed it. llvm-mca 19
// gives these cycles for a branch-free product in a batch, with squares in brackets. The two models differ threefold on
// the cost of a 64-bit product, and so on the winner.
//
//                        Neoverse N1, 254 bits   381 bits    Cortex-A72, 254 bits   381 bits
//   umulh-neon           83 (62)                 205 (162)   80 (65)                176 (136)
//   cios-pipelined       202 (163)               435 (351)   79 (62)                148 (124)
//   emmart x2            127 (124)               326 (256)   212 (206)              421 (374)
//   mitscha-baude-lanes  131 (117)               230 (212)   143 (138)              238 (233)
//
// Needs 2p <= R. Operands and results are below p. The array z may be x or y.
#include "common/reduce.h"

#ifndef __OPTIMIZE__
#include "common/unoptimised.h"
#else
#include "common/umulh_rows.h"

#include "common/assembly_rounds.h"
#include "lanes.h"

#define GROUP (VECTOR_LANES + 1)
#define WIDTH 4  // The columns in a stage.
#define STAGES ((COLUMNS + WIDTH - 1) / WIDTH)
#define ROWS (2 * LIMBS)  // Of the scalar product: those of x*y and of M*p, in turn.

// The scalar product in progress.
typedef struct {
  limb_t t[LIMBS + 1], doubled[LIMBS + 1];
} scalar_t;

// Holds the rows between the vector instructions that they were written between.
INLINE void pin(scalar_t *s) { FLAT for (int j = 0; j < LIMBS; j++) __asm__ volatile("" : "+r"(s->t[j])); }

INLINE void run_row(scalar_t *s, const limb_t x[LIMBS], const limb_t y[LIMBS], int row, int squares) {
  const int i = row / 2;
  if (row > 0) pin(s);
  if (row % 2) {
    divide_by_limb(s->t);
  } else if (squares && SQUARE_FITS) {
    if (i == 0) start_square_rows(s->doubled, x);
    next_square_row(s->doubled, x, i);
    i == 0 ? set_row(s->t, s->doubled, x[0]) : add_row(s->t, s->doubled, i, x[i]);
  } else {
    i == 0 ? set_row(s->t, x, y[0]) : add_row(s->t, x, 0, y[i]);
  }
  pin(s);
}

// z[i] = x[i]*y[i]/R mod p, for one group. If `squares`, y must be x.
INLINE void multiply_group(element_t z[GROUP], const element_t x[GROUP], const element_t y[GROUP], int squares) {
  scalar_t scalar;
  lanes_t lanes;
  start_lanes(&lanes, x, y, squares);
  FLAT for (int stage = 0; stage < STAGES; stage++) {
    FLAT for (int row = 0; row < ROWS; row++) {
      if (row * STAGES / ROWS == stage) run_row(&scalar, x[GROUP - 1], y[GROUP - 1], row, squares);
    }
    scan_columns(&lanes, stage * WIDTH, WIDTH, squares);
  }
  FLAT for (int lane = 0; lane < VECTOR_LANES; lane++) {
    limb_t t[LIMBS + 1] = {0};
    FLAT for (int j = 0; j < LIMBS; j++) t[j] = lanes.limbs[j][lane];
    finish(z[lane], t);
  }
  finish(z[GROUP - 1], scalar.t);
}

INLINE void multiply_all(element_t *z, const element_t *x, const element_t *y, size_t count, int squares) {
  for (; count >= GROUP; count -= GROUP, x += GROUP, y += GROUP, z += GROUP) multiply_group(z, x, y, squares);
  _Pragma("GCC unroll 1") for (; count; count--, x++, y++, z++) squares ? mont_sqr(*z, *x) : mont_mul(*z, *x, *y);
}

void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  multiply_all(z, x, y, count, 0);
}

void mont_sqr_batch(element_t *z, const element_t *x, size_t count) { multiply_all(z, x, x, count, 1); }
#endif
