#include "kernel.h"

void mulx_mont_sparse_256(limb_t *z, const limb_t *x, const limb_t *y, const limb_t *p, limb_t mu);
void sqrx_mont_sparse_256(limb_t *z, const limb_t *x, const limb_t *p, limb_t mu);

void mont_mul(limb_t z[4], const limb_t x[4], const limb_t y[4]) { mulx_mont_sparse_256(z, x, y, MODULUS, MU); }
void mont_sqr(limb_t z[4], const limb_t x[4]) { sqrx_mont_sparse_256(z, x, MODULUS, MU); }
