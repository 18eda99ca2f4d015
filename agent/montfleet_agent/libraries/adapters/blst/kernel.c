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

#ifdef MF_OPERATIONS
#if LIMBS == 4
#define MOD(op) op##_mod_256
#else
#define MOD(op) op##_mod_384
#endif

#if defined(__x86_64__) && LIMBS == 4
#define INVERT ct_inverse_mod_256
#define REDUCE redcx_mont_256
#elif defined(__x86_64__)
#define INVERT ctx_inverse_mod_384
#define REDUCE redcx_mont_384
#define FP2(op) op##x_mont_384x
#elif LIMBS == 4
#define INVERT ct_inverse_mod_256
#define REDUCE redc_mont_256
#else
#define INVERT ct_inverse_mod_384
#define REDUCE redc_mont_384
#define FP2(op) op##_mont_384x
#endif

void MOD(add)(limb_t *z, const limb_t *x, const limb_t *y, const limb_t *p);
void MOD(sub)(limb_t *z, const limb_t *x, const limb_t *y, const limb_t *p);
void INVERT(limb_t *wide, const limb_t *x, const limb_t *p, const limb_t *aligned_p);
void REDUCE(limb_t *z, const limb_t *wide, const limb_t *p, limb_t mu);

void mont_add(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { MOD(add)(z, x, y, MODULUS); }
void mont_sub(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { MOD(sub)(z, x, y, MODULUS); }

// blst_fp_inverse also checks its result, with one more product.
void mont_inverse(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  limb_t wide[2 * LIMBS];
  INVERT(wide, x, MODULUS, ALIGNED);
  REDUCE(z, wide, MODULUS, MU);
  BLST(mul)(z, z, R_SQUARED, MODULUS, MU);
}

#if LIMBS == 4
void mont_butterfly(element_t z[2], const element_t x[2], const limb_t y[LIMBS]) {
  limb_t product[LIMBS];
  BLST(mul)(product, x[1], y, MODULUS, MU);
  MOD(sub)(z[1], x[0], product, MODULUS);
  MOD(add)(z[0], x[0], product, MODULUS);
}
#else
void FP2(mul)(element_t *z, const element_t *x, const element_t *y, const limb_t *p, limb_t mu);
void FP2(sqr)(element_t *z, const element_t *x, const limb_t *p, limb_t mu);

void mont_fp2_mul(element_t z[2], const element_t x[2], const element_t y[2]) { FP2(mul)(z, x, y, MODULUS, MU); }
void mont_fp2_sqr(element_t z[2], const element_t x[2]) { FP2(sqr)(z, x, MODULUS, MU); }
#endif
#endif
