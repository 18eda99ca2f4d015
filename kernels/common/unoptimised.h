// Stands in for a kernel in inline assembly when optimisation is off, as in a debug build of an export. A compiler then
// cannot make the assembly's immediates constant, and gives each limb in memory a register until it runs out.
//
// Needs 2p <= R. Operands and results are below p, or below 2p when lazy. z may be x or y.
#pragma once
#include "common/no_carry.h"

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[LIMBS] = {0};
  for (int i = 0; i < LIMBS; i++) no_carry_round(t, x, 0, y[i]);
  reduce_once(z, t, 0);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { mont_mul(z, x, x); }

#if MF_OWN_BATCH
void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  for (size_t i = 0; i < count; i++) mont_mul(z[i], x[i], y[i]);
}

void mont_sqr_batch(element_t *z, const element_t *x, size_t count) { mont_mul_batch(z, x, x, count); }
#endif
