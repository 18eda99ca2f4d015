#include "kernel.h"

_Static_assert(LIMBS < 8, "from 8 limbs on, bn_mul_mont chooses its code by OPENSSL_ia32cap_P");
unsigned OPENSSL_ia32cap_P[10];

int bn_mul_mont(limb_t *z, const limb_t *x, const limb_t *y, const limb_t *p, const limb_t *mu, int limbs);

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  static const limb_t mu = MU;
  bn_mul_mont(z, x, y, MODULUS, &mu, LIMBS);
}
