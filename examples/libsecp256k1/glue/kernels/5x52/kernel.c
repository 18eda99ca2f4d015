#include "../../include/secp256k1.h"
#include "../../src/field_impl.h"
#include "../../src/int128_impl.h"
#include "kernel.h"

void mont_mul(limb_t z[5], const limb_t x[5], const limb_t y[5]) { secp256k1_fe_mul_inner(z, x, y); }
void mont_sqr(limb_t z[5], const limb_t x[5]) { secp256k1_fe_sqr_inner(z, x); }
