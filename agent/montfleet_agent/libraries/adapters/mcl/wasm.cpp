// The product of mcl's WASM build, as the entry point itself. As there, the compiler does not know the modulus.
#include "bint_impl.hpp"
#include "low_func.hpp"

extern "C" const mcl::Unit mcl_mu_and_modulus[];

extern "C" __attribute__((flatten)) void mont_mul(mcl::Unit *z, const mcl::Unit *x, const mcl::Unit *y) {
  mcl::fp::mulMontNFT<LIMBS>(z, x, y, mcl_mu_and_modulus + 1);
}
