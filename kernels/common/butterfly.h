// The FFT butterfly, from the includer's product, sum and difference.
#pragma once
#include "common/reduce.h"

void mont_butterfly(element_t z[2], const element_t x[2], const limb_t y[LIMBS]) {
  limb_t product[LIMBS];
  mont_mul(product, x[1], y);
  subtract(z[1], x[0], product);  // First, since z[0] may be x[0].
  add(z[0], x[0], product);
}
