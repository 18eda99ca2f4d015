// For inline assembly, whose operands a C loop cannot name.
#pragma once
#include "kernel.h"

// f(0, 1) f(1, 2) ... f(n-1, n): each limb's index, and the next one.
#define EACH_LIMB(f) JOIN(EACH_OF_, LIMBS)(f)
#define EACH_OF_1(f) f(0, 1)
#define EACH_OF_2(f) EACH_OF_1(f) f(1, 2)
#define EACH_OF_3(f) EACH_OF_2(f) f(2, 3)
#define EACH_OF_4(f) EACH_OF_3(f) f(3, 4)
#define EACH_OF_5(f) EACH_OF_4(f) f(4, 5)
#define EACH_OF_6(f) EACH_OF_5(f) f(5, 6)

// Operands, for EACH_LIMB: limbs 1 to n of the accumulator t, and limbs 0 to n-1 of a scratch array u.
#define WRITES_T(j, next) [t##next] "=&r"(t[next]),
#define UPDATES_T(j, next) [t##next] "+&r"(t[next]),
#define WRITES_U(j, next) [u##j] "=&r"(u[j]),
#define UPDATES_U(j, next) [u##j] "+&r"(u[j]),

// Their limbs, as assembly names them.
#define T(j) "%[t" STRING(j) "]"
#define U(j) "%[u" STRING(j) "]"

// These expand their arguments first, so that LIMBS can be one.
#define JOIN(a, b) JOIN_AS_WRITTEN(a, b)
#define JOIN_AS_WRITTEN(a, b) a##b
#define STRING(a) #a
