// Compiled when the library is installed, with the reduction's name defined.
#include "include/secp256k1.h"

#include "field_impl.h"
#include "int128_impl.h"

#define FE(name) rustsecp256k1_v0_14_fe_##name
typedef rustsecp256k1_v0_14_fe element;

#if BRANCH_FREE
#define REDUCE FE(normalize)
#elif BRANCHING
#define REDUCE FE(normalize_var)
#else
#define REDUCE (void)
#endif

// Flattened, so that a result stays in registers until it is reduced.
__attribute__((flatten)) void mont_mul(element *z, const element *x, const element *y) {
  FE(mul)(z, x, y);
  REDUCE(z);
}

__attribute__((flatten)) void mont_sqr(element *z, const element *x) {
  FE(sqr)(z, x);
  REDUCE(z);
}
