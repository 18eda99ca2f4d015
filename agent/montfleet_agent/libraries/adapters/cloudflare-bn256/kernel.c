#include "go.h"

GO_VARIABLE uint8_t go_hasBMI2 = 1;
GO_ALIAS(go_p2, MODULUS);
GO_ALIAS(go_np, NEGATIVE_INVERSE);

#define GO_OVERWRITES "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x29"

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { GO_CALL(gfpMul, 3, z, x, y); }
