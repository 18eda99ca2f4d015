// Calls gnark-crypto's `mul` as Go does, with neither cgo nor Go's runtime between.
#include "kernel.h"

// What that function reads: two of its package's variables, and the goroutine's stack limit.
#define KEPT __attribute__((used))
KEPT const uint8_t go_supportAdx = 1;
extern const limb_t go_qElement[LIMBS] __attribute__((alias("MODULUS")));
static const uintptr_t goroutine[3];
KEPT const uintptr_t *const go_goroutine = goroutine;

// Go's ABI0 passes arguments on the stack, and preserves no register but rbp.
static inline void multiply(limb_t *z, const limb_t *x, const limb_t *y) {
  __asm__ volatile(
      "sub $128, %%rsp\n"  // The red zone.
      "push %2\npush %1\npush %0\n"
      "call go_mul\n"
      "add $128 + 24, %%rsp"
      : "+D"(z), "+S"(x), "+d"(y)
      :
      : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "cc", "memory");
}

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { multiply(z, x, y); }

// So that C's registers are saved only once.
void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
  for (size_t i = 0; i < count; i++) multiply(z[i], x[i], y[i]);
}
