// What comes before a subject's product. subjects.py defines the macros that tell its builds apart.
#include "kernel.h"

#define KEPT __attribute__((used, retain))

#if UNUSED_FUNCTION
KEPT limb_t unused(const limb_t *x, limb_t count) {
  limb_t sum = 1;
  while (count--) sum = sum * x[count] + MU;
  return sum;
}
#endif
