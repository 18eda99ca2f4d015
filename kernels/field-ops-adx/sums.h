// Sums and differences of whole numbers, each on one chain of carries. Needs 2p <= R.
#pragma once
#include "common/adx_rounds.h"

// clang-format off
#define CHAIN_OF(first, rest, term, j)              \
  ".if " #j " == 0                              \n" \
     first " " term ", %[t0]                    \n" \
  ".else                                        \n" \
     rest " " term ", " T(j) "                  \n" \
  ".endif                                       \n"
#define ADD_FROM_MEMORY(j, next) CHAIN_OF("add", "adc", "%[v" #j "]", j)

// Zen 3 hands a limb that was just stored to a plain mov at once, and to an adc only some cycles later.
#define LOAD_TERM(j) "mov %[v" #j "], %[term] \n"
#define ADD_TERM(j, next) LOAD_TERM(j) CHAIN_OF("add", "adc", "%[term]", j)
#define SUBTRACT_TERM(j, next) LOAD_TERM(j) CHAIN_OF("sub", "sbb", "%[term]", j)
#define RAISE_IF_BORROWED(j, next)                  \
  "mov %[p" #j "], %[term]                    \n" \
  "adox " T(j) ", %[term]                     \n" \
  "cmovc %[term], " T(j) "                    \n"
#define READS_MODULUS(j, next) [p##j] "m"(MODULUS[j]),

// t += v. The sum must be below R. The "i" only ends a list of operands, after its last comma.
INLINE void add_to(limb_t t[LIMBS], const limb_t v[LIMBS]) {
  limb_t term;
  __asm__(EACH_LIMB(ADD_TERM) : EACH_LIMB(UPDATES_LIMB) [term] "=&r"(term) : EACH_LIMB(IN_MEMORY) "i"(0) : "cc");
}

// The same in n fewer instructions, but slower if v has only just been stored.
INLINE void add_from_memory(limb_t t[LIMBS], const limb_t v[LIMBS]) {
  int carried;  // Unused, as the "i" is.
  __asm__(EACH_LIMB(ADD_FROM_MEMORY) : EACH_LIMB(UPDATES_LIMB) "=@ccc"(carried) : EACH_LIMB(IN_MEMORY) "i"(0));
}

// t -= v, which must not be more.
INLINE void take_from(limb_t t[LIMBS], const limb_t v[LIMBS]) {
  limb_t term;
  __asm__(EACH_LIMB(SUBTRACT_TERM) : EACH_LIMB(UPDATES_LIMB) [term] "=&r"(term) : EACH_LIMB(IN_MEMORY) "i"(0) : "cc");
}

// t = t - v mod p. Both are below R/2, so the subtraction clears OF. p is added on that flag, while CF keeps the borrow.
INLINE void take_from_modulo(limb_t t[LIMBS], const limb_t v[LIMBS]) {
  limb_t term;
  __asm__(EACH_LIMB(SUBTRACT_TERM)
          EACH_LIMB(RAISE_IF_BORROWED)
          : EACH_LIMB(UPDATES_LIMB) [term] "=&r"(term)
          : EACH_LIMB(IN_MEMORY) EACH_LIMB(READS_MODULUS) "i"(0)
          : "cc");
}
// clang-format on
