// A plain CIOS product.
#include "before.h"

typedef unsigned __int128 wide_t;

// t += word * v
static inline void accumulate(limb_t t[LIMBS + 1], const limb_t v[LIMBS], limb_t word) {
  wide_t sum = 0;
  for (int j = 0; j < LIMBS; j++) {
    sum = (wide_t)v[j] * word + t[j] + (limb_t)(sum >> 64);
    t[j] = (limb_t)sum;
  }
  t[LIMBS] += (limb_t)(sum >> 64);  // The modulus has a spare bit, so this cannot carry.
}

KEPT MF_CALLED void product(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[LIMBS + 1] = {0}, less[LIMBS], borrow = 0;
  for (int i = 0; i < LIMBS; i++) {
    accumulate(t, x, y[i]);
    accumulate(t, MODULUS, t[0] * MU);
    for (int j = 0; j < LIMBS; j++) t[j] = t[j + 1];
    t[LIMBS] = 0;
  }
  for (int j = 0; j < LIMBS; j++) {
    const wide_t difference = (wide_t)t[j] - MODULUS[j] - borrow;
    less[j] = (limb_t)difference;
    borrow = (limb_t)(difference >> 127);
  }
  for (int j = 0; j < LIMBS; j++) z[j] = (t[j] & -borrow) | (less[j] & (borrow - 1));
}

static const limb_t ONE[LIMBS] = {MONTGOMERY_ONE};

#define OPERAND limb_t
#include "after.h"
