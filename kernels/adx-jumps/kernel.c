// CIOS on x86-64 with BMI2 and ADX, tuned for latency: the early rounds jump, and the last two share one quotient.
//
// A product takes 2n^2 + 2 multiplications and waits for one quotient, where cios-adx takes 2n^2 + n and waits for n.
// A square takes n(n-1)/2 fewer. The rounds are in a header, because adx-fma runs them too.
//
// A chain is fastest when y is the newer operand. At 4 limbs a product spends one more multiplication on a step that
// needs only x, and so has work to do while y is being finished.
//
// Needs 2p <= R. Operands and results are below p, or below 2p when lazy. z may be x or y.
#include "common/reduce.h"

#ifndef __OPTIMIZE__
#include "common/unoptimised.h"
#else
#include "common/adx_rounds.h"
#endif
