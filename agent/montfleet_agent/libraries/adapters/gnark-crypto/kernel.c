#include "go.h"

GO_VARIABLE uint8_t go_supportAdx = 1;
GO_ALIAS(go_qElement, MODULUS);

#if LIMBS == 4
#define GO_OVERWRITES "x27"
#else
#define GO_OVERWRITES "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27"
#endif

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { GO_CALL(mul, 3, z, x, y); }

#if MF_OWN_BATCH
// The steps of Vector.Mul. C's registers are saved only once.
void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  size_t done = 0;
#ifdef VECTOR
  GO_CALL(mulVec, 4, z, x, y, count / 8);
  __asm__ volatile("vzeroupper");  // Go leaves this out, which would slow whoever runs next.
  done = count - count % 8;
#endif
  for (size_t i = done; i < count; i++) GO_CALL(mul, 3, z[i], x[i], y[i]);
}
#endif

#ifdef BUTTERFLY
// Its FFT works in place, and so copies nothing.
void mont_butterfly(element_t z[2], const element_t x[2], const limb_t y[LIMBS]) {
  if (z != x) __builtin_memcpy(z[0], x[0], sizeof z[0]);
  GO_CALL(mul, 3, z[1], x[1], y);
  GO_CALL(Butterfly, 2, z[0], z[1]);
}
#endif

#ifdef FP2
void mont_fp2_mul(element_t z[2], const element_t x[2], const element_t y[2]) { GO_CALL(mulAdxE2, 3, z, x, y); }
void mont_fp2_sqr(element_t z[2], const element_t x[2]) { GO_CALL(squareAdxE2, 2, z, x); }
#endif
