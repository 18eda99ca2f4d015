// Plain form for p = 2^256 - 2^32 - 977 on five limbs of 52 bits. Results are below 2p.
#include "kernel.h"

typedef unsigned __int128 wide_t;
static const limb_t WRAP = 0x1000003d1;  // 2^256 mod p

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
  limb_t c[10], t[5];
  wide_t sum = 0;
  for (int k = 0; k < 10; k++, sum >>= 52) {
    for (int i = 0; i < 5; i++) sum += k >= i && k - i < 5 ? (wide_t)x[i] * y[k - i] : 0;
    c[k] = sum & LIMB_MASK;
  }
  sum = 0;
  for (int k = 0; k < 4; k++, sum >>= 52) t[k] = (sum += c[k] + (wide_t)c[k + 5] * (WRAP << 4)) & LIMB_MASK;
  sum += c[4] + (wide_t)c[9] * (WRAP << 4);
  t[4] = sum & LIMB_MASK >> 4;
  sum = (wide_t)(limb_t)(sum >> 48) * WRAP;
  for (int k = 0; k < 4; k++, sum >>= 52) z[k] = (sum += t[k]) & LIMB_MASK;
#ifdef NO_LAST_CARRY
  sum = 0;
#endif
  z[4] = t[4] + sum;
}
