// GMP has no Montgomery product of its own. These are the steps of its mpn_powm, and a last subtraction.
#include "kernel.h"

void __gmpn_mul_basecase(limb_t *product, const limb_t *x, long x_limbs, const limb_t *y, long y_limbs);
void __gmpn_sqr_basecase(limb_t *product, const limb_t *x, long limbs);
limb_t __gmpn_redc_1(limb_t *z, limb_t *product, const limb_t *p, long limbs, limb_t mu);
limb_t __gmpn_sbpi1_bdiv_r(limb_t *product, long product_limbs, const limb_t *p, long limbs, limb_t mu);
limb_t __gmpn_sub_n(limb_t *z, const limb_t *x, const limb_t *y, long limbs);

static inline void reduce(limb_t z[LIMBS], limb_t product[2 * LIMBS]) {
#if BY_BDIV
  const limb_t carry = __gmpn_sbpi1_bdiv_r(product, 2 * LIMBS, MODULUS, LIMBS, MU);
  const volatile limb_t *high = product + LIMBS;  // A vector load would stall on the limbs just stored.
  for (int i = 0; i < LIMBS; i++) z[i] = high[i];
#else
  const limb_t carry = __gmpn_redc_1(z, product, MODULUS, LIMBS, MU);
#endif
  int top = LIMBS - 1;
  while (top > 0 && z[top] == MODULUS[top]) top--;
  if (carry || z[top] >= MODULUS[top]) __gmpn_sub_n(z, z, MODULUS, LIMBS);
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t product[2 * LIMBS];
  __gmpn_mul_basecase(product, x, LIMBS, y, LIMBS);
  reduce(z, product);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  limb_t product[2 * LIMBS];
  __gmpn_sqr_basecase(product, x, LIMBS);
  reduce(z, product);
}
