#include "kernel.h"

#ifdef NISTZ256                                                   // Its functions are the entry points themselves.
const unsigned OPENSSL_ia32cap_P[10] = {[2] = 1 << 8 | 1 << 19};  // BMI2 and ADX.
#else
_Static_assert(LIMBS < 8, "from 8 limbs on, bn_mul_mont chooses its code by these variables");
unsigned OPENSSL_ia32cap_P[10], OPENSSL_armv8_rsa_neonized;

int bn_mul_mont(limb_t *z, const limb_t *x, const limb_t *y, const limb_t *p, const limb_t *mu, int limbs);

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  static const limb_t mu = MU;
  bn_mul_mont(z, x, y, MODULUS, &mu, LIMBS);
}
#endif
