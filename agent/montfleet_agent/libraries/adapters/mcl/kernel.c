// On x86-64 and in WASM, mcl's functions are the entry points themselves.
#include "kernel.h"

#ifdef __wasm__
extern const limb_t mcl_mu_and_modulus[LIMBS + 1] __attribute__((alias("MU_AND_MODULUS")));
#endif

#ifdef __aarch64__
#if LIMBS == 4
#define PRODUCT mcl_fp_montNF4L
#else
#define PRODUCT mcl_fp_montNF6L
#endif
void PRODUCT(limb_t *z, const limb_t *x, const limb_t *y, const limb_t *p);

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { PRODUCT(z, x, y, MU_AND_MODULUS + 1); }
void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { PRODUCT(z, x, x, MU_AND_MODULUS + 1); }
#endif

#if LANES > 1
struct element {
  _Alignas(64) limb_t limbs[LIMBS][LANES];
};

void mont_pack(element_t *element, const limb_t values[LANES][LIMBS]) {
  for (int lane = 0; lane < LANES; lane++) {
    for (int i = 0; i < LIMBS; i++) element->limbs[i][lane] = values[lane][i];
  }
}

void mont_unpack(limb_t values[LANES][LIMBS], const element_t *element) {
  for (int lane = 0; lane < LANES; lane++) {
    for (int i = 0; i < LIMBS; i++) values[lane][i] = element->limbs[i][lane];
  }
}
#endif
