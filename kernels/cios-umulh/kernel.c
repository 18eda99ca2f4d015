// No-carry CIOS on AArch64. mul and umulh give the two halves of a product and leave the flags alone, but there is one
// carry flag, so a row is two chains in turn: the low halves, and then the high halves, one limb further up.
//
// The first row has nothing to add to, so this is Domb's CIOS as well as gnark's. Each row is one asm statement.
// Needs 2p <= R. Operands and results are below p, or below 2p when lazy. z may be x or y.
#include "common/reduce.h"

#ifndef __OPTIMIZE__
#include "common/unoptimised.h"
#else
#include "common/umulh_rows.h"

#include "common/assembly_rounds.h"
#endif
