// The same calls as blst's exports.c makes.
#include "kernel.h"

#if defined(__x86_64__) && LIMBS == 4
#define BLST(op) op##x_mont_sparse_256
#elif defined(__x86_64__)
#define BLST(op) op##x_mont_384
#elif LIMBS == 4
#define BLST(op) op##_mont_sparse_256
#else
#define BLST(op) op##_mont_384
#endif

void BLST(mul)(limb_t *z, const limb_t *x, const limb_t *y, const limb_t *p, limb_t mu);
void BLST(sqr)(limb_t *z, const limb_t *x, const limb_t *p, limb_t mu);

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { BLST(mul)(z, x, y, MODULUS, MU); }
void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { BLST(sqr)(z, x, MODULUS, MU); }
