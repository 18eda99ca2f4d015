#include "kernel.h"

#if MF_OWN_ELEMENT
// Its packed types are plain arrays of its scalars.
struct element {
  limb_t values[LANES][LIMBS];
};

void mont_pack(element_t *element, const limb_t values[LANES][LIMBS]) {
  __builtin_memcpy(element, values, sizeof *element);
}

void mont_unpack(limb_t values[LANES][LIMBS], const element_t *element) {
  __builtin_memcpy(values, element, sizeof *element);
}
#endif
