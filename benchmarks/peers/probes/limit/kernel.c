// Keeps the scalar multiplier busy and does nothing else. No multiplication waits for the one before.
#include "kernel.h"

#ifdef __x86_64__
#define MULTIPLY(z, count) \
  __asm__ volatile(".rept %c0\nmulx %%rcx, %%r8, %%r9\n.endr" : : "i"(count), "d"(z), "c"(z) : "r8", "r9")
#else
// An engine drops a product that nothing uses, and merges equal ones. So each chain has its own place in memory.
enum { CHAINS = 8 };

static inline __attribute__((always_inline)) void multiply(int count) {
  static volatile uint64_t sources[CHAINS + 1], sinks[CHAINS];
  uint64_t chains[CHAINS];
  const uint64_t factor = sources[CHAINS];
  for (int i = 0; i < CHAINS; i++) chains[i] = sources[i];
#pragma unroll
  for (int i = 0; i < count; i++) {
    chains[i % CHAINS] *= factor;
    __asm__ volatile("" : "+r"(chains[i % CHAINS]));
  }
  for (int i = 0; i < CHAINS; i++) sinks[i] = chains[i];
}
#define MULTIPLY(z, count) ((void)(z), multiply(count))
#endif

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  (void)x, (void)y;
  MULTIPLY(z, IN_PRODUCT);
}

void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {
  (void)x;
  MULTIPLY(z, IN_SQUARE);
}
