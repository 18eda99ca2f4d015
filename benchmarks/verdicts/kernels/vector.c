// A product on 29-bit limbs in each of four lanes.
#include "before.h"

typedef uint64_t lanes_t __attribute__((vector_size(8 * LANES)));

struct element {
  lanes_t limbs[LIMBS];
};

void mont_pack(element_t *element, const limb_t values[LANES][LIMBS]) {
  for (int lane = 0; lane < LANES; lane++) {
    for (int j = 0; j < LIMBS; j++) element->limbs[j][lane] = values[lane][j];
  }
}

void mont_unpack(limb_t values[LANES][LIMBS], const element_t *element) {
  for (int lane = 0; lane < LANES; lane++) {
    for (int j = 0; j < LIMBS; j++) values[lane][j] = element->limbs[j][lane];
  }
}

KEPT MF_CALLED void product(element_t *z, const element_t *x, const element_t *y) {
  lanes_t t[LIMBS] = {0}, less[LIMBS], carry = {0}, borrow = {0};
#pragma GCC unroll 16
  for (int i = 0; i < LIMBS; i++) {
    // The masks tell the compiler that a 32-bit multiply will do.
    for (int j = 0; j < LIMBS; j++) t[j] += (x->limbs[j] & LIMB_MASK) * (y->limbs[i] & LIMB_MASK);
    const lanes_t quotient = (t[0] & LIMB_MASK) * MU & LIMB_MASK;
    for (int j = 0; j < LIMBS; j++) t[j] += quotient * MODULUS[j];
    t[1] += t[0] >> LIMB_BITS;
    for (int j = 0; j < LIMBS - 1; j++) t[j] = t[j + 1];
    t[LIMBS - 1] = (lanes_t){0};
  }
  for (int j = 0; j < LIMBS; j++) {
    carry += t[j];
    t[j] = carry & LIMB_MASK;
    carry >>= LIMB_BITS;
    less[j] = t[j] - MODULUS[j] - borrow;
    borrow = less[j] >> 63;
  }
  for (int j = 0; j < LIMBS; j++) z->limbs[j] = (t[j] & -borrow) | (less[j] & LIMB_MASK & (borrow - 1));
}

static const element_t ONE[1] = {{{MONTGOMERY_ONE}}};

#define OPERAND element_t
#include "after.h"
