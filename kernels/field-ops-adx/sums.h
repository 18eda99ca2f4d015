// Sums and differences of whole numbers, each on one chain of carries. Needs 2p <= R.
#pragma once
#include "common/adx_rounds.h"

// clang-format off
#define UPDATES_SUM(j, next) [t##j] "+&r"(t[j]),
#define READS_TERM(j, next) [v##j] "m"(v[j]),
#define CHAIN_OF(first, rest, j)                    \
  ".if " #j " == 0                              \n" \
     first " %[v0], %[t0]                       \n" \
  ".else                                        \n" \
     rest " %[v" #j "], " T(j) "                \n" \
  ".endif                                       \n"
#define ADD_TERM(j, next) CHAIN_OF("add", "adc", j)
#define SUBTRACT_TERM(j, next) CHAIN_OF("sub", "sbb", j)
#define RAISE_IF_BORROWED(j, next)                  \
  "mov %[p" #j "], %[raised]                    \n" \
  "adox " T(j) ", %[raised]                     \n" \
  "cmovc %[raised], " T(j) "                    \n"
#define READS_MODULUS(j, next) [p##j] "m"(MODULUS[j]),

// t += v. The sum must be below R.
INLINE void add_to(limb_t t[LIMBS], const limb_t v[LIMBS]) {
  int carried;  // Unused: this and the "i" only end lists of operands, after their last comma.
  __asm__(EACH_LIMB(ADD_TERM) : EACH_LIMB(UPDATES_SUM) "=@ccc"(carried) : EACH_LIMB(READS_TERM) "i"(0));
}

// t -= v, which must not be more.
INLINE void take_from(limb_t t[LIMBS], const limb_t v[LIMBS]) {
  int borrowed;
  __asm__(EACH_LIMB(SUBTRACT_TERM) : EACH_LIMB(UPDATES_SUM) "=@ccc"(borrowed) : EACH_LIMB(READS_TERM) "i"(0));
}

// t = t - v mod p. Both are below R/2, so the subtraction clears OF. p is added on that flag, while CF keeps the borrow.
INLINE void take_from_modulo(limb_t t[LIMBS], const limb_t v[LIMBS]) {
  limb_t raised;
  __asm__(EACH_LIMB(SUBTRACT_TERM)
          EACH_LIMB(RAISE_IF_BORROWED)
          : EACH_LIMB(UPDATES_SUM) [raised] "=&r"(raised)
          : EACH_LIMB(READS_TERM) EACH_LIMB(READS_MODULUS) "i"(0)
          : "cc");
}
// clang-format on
