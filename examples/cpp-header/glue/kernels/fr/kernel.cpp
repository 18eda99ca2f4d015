#include "field.hpp"
#include "kernel.h"

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  const auto product = field::Fr::from_montgomery({x, LIMBS}) * field::Fr::from_montgomery({y, LIMBS});
  std::ranges::copy(product.montgomery(), z);
}
