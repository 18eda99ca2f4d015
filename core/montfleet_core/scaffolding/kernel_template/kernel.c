// Coarsely integrated operand scanning (Koç, Acar and Kaliski, 1996), to start from. Put your own idea and its
// source here. Round i adds x*y[i], then adds the multiple of p that clears the low limb, and drops that limb.
//
// Operands and results are below p. z may be x or y.
#include "kernel.h"  // limb_t, LIMB_BITS, LIMBS, MODULUS[LIMBS], MU = -1/p mod 2^LIMB_BITS

#if LIMB_BITS == 64
typedef unsigned __int128 wide_t;
#else
typedef uint64_t wide_t;
#endif

// t += k*v. A limb product and two more limbs always fit wide_t.
static inline void add_row(limb_t t[LIMBS + 2], const limb_t v[LIMBS], limb_t k) {
  wide_t sum = 0;
  for (int j = 0; j < LIMBS; j++) {
    sum = (wide_t)v[j] * k + t[j] + (sum >> LIMB_BITS);
    t[j] = (limb_t)sum;
  }
  sum = t[LIMBS] + (sum >> LIMB_BITS);
  t[LIMBS] = (limb_t)sum;
  t[LIMBS + 1] += (limb_t)(sum >> LIMB_BITS);
}

// z = t, less p if t reaches p. Needs t < 2p.
static inline void reduce(limb_t z[LIMBS], const limb_t t[LIMBS + 1]) {
  limb_t less[LIMBS], borrow = 0;
  for (int j = 0; j < LIMBS; j++) {
    const wide_t difference = (wide_t)t[j] - MODULUS[j] - borrow;
    less[j] = (limb_t)difference;
    borrow = (limb_t)(difference >> LIMB_BITS) & 1;
  }
  for (int j = 0; j < LIMBS; j++) z[j] = borrow > t[LIMBS] ? t[j] : less[j];
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t t[LIMBS + 2] = {0};
  for (int i = 0; i < LIMBS; i++) {  // t < x + p
    add_row(t, x, y[i]);
    add_row(t, MODULUS, t[0] * MU);
    for (int j = 0; j <= LIMBS; j++) t[j] = t[j + 1];
    t[LIMBS + 1] = 0;
  }
  reduce(z, t);
}
