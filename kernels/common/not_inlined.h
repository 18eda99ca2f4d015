// Keeps V8 from inlining a WASM function. Inside a large caller it allocates registers worse, at up to a fifth more
// time.
#pragma once
#include "common/limbs.h"

// V8 goes by a function's size, so this adds 5 KB that never runs, and that compresses to almost nothing.
INLINE void keep_from_being_inlined(void) {
  __asm__ volatile("block\n br 0\n .rept 455\n i64.const -0x7fffffffffffffff\n .endr\n br 0\n end_block");
}
