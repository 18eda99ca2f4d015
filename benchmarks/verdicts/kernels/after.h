// Makes a kernel with a known extra cost out of a subject's `product` and `ONE`, which take OPERAND pointers.

#if PADDING
// Lies between the product and its caller, so no placement of the whole image can undo it.
KEPT void padding(volatile uint64_t *x) {
#pragma GCC unroll 64
  for (int i = 0; i < PADDING; i++) x[i] = i;
}
#endif

// Volatile, so that every build runs the same instructions whatever the numbers are.
static volatile uint32_t period = PERIOD, extra_products = EXTRA_PRODUCTS;

void mont_mul(OPERAND *z, const OPERAND *x, const OPERAND *y) {
  static uint32_t calls;
  product(z, x, y);
  if (__builtin_expect(++calls >= period, 0)) {
    calls = 0;
    for (uint32_t left = extra_products; left; left--) product(z, z, ONE);
  }
}
