// What a kernel is given, and what it must define.
//
// Limbs are least significant first, each below 2^LIMB_BITS, and R = 2^(LIMB_BITS * LIMBS), or 1 in plain form.
// Operands and results are below p, unless the manifest declares other bounds.
// z may be x or y, and x may be y, unless it declares `overlap`.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Generated for each build: limb_t, LIMB_BITS, LIMB_MASK, LIMBS, LANES, MODULUS[LIMBS], MODULUS_BITS,
// MU = -1/p mod 2^LIMB_BITS, FORM_PLAIN, the REDUCTION_* flags, and the manifest's own constants.
#include "montfleet_build.h"

// Never inlined, so that the machine code which is timed is the machine code that was gated and proved.
#ifdef __clang__
#define MF_CALLED __attribute__((noinline))
#else
#define MF_CALLED __attribute__((noipa))  // gcc would otherwise clone it for each caller.
#endif

#ifdef __cplusplus
extern "C" {
#endif

#if MF_OWN_ELEMENT
// The kernel defines `struct element`, which holds LANES independent values in any form that it likes.
typedef struct element element_t;

MF_CALLED void mont_pack(element_t *element, const limb_t values[LANES][LIMBS]);  // Not timed.
MF_CALLED void mont_unpack(limb_t values[LANES][LIMBS], const element_t *element);
MF_CALLED void mont_mul(element_t *z, const element_t *x, const element_t *y);
MF_CALLED void mont_sqr(element_t *z, const element_t *x);
#else
typedef limb_t element_t[LIMBS];

MF_CALLED void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]);
MF_CALLED void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]);
#endif

// With `batch = true`: z[i] = x[i] * y[i] for each i below count, which may be zero.
MF_CALLED void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count);
MF_CALLED void mont_sqr_batch(element_t *z, const element_t *x, size_t count);

#ifdef MF_DECLARATIONS
MF_DECLARATIONS  // Of the further operations that the manifest offers, such as mont_add.
#endif

#ifdef __cplusplus
}
#endif
