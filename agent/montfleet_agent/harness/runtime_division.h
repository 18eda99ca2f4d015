// The part of runtime.c that divides numbers of two words, for which no target has an instruction.

#ifdef __arm__
typedef uint32_t single_t;
typedef uint64_t double_word_t;
typedef int64_t signed_double_word_t;
#define LEADING_ZEROS __builtin_clz
#else
typedef uint64_t single_t;
typedef unsigned __int128 double_word_t;
typedef __int128 signed_double_word_t;
#define LEADING_ZEROS __builtin_clzll
#endif

enum { WORD_BITS = 8 * sizeof(single_t), HALF_BITS = WORD_BITS / 2 };

// The quotient fits a word, since high < divisor.
static single_t divide_by_word(single_t high, single_t low, single_t divisor) {
#ifdef __x86_64__
  __asm__("divq %2" : "+a"(low), "+d"(high) : "r"(divisor) : "cc");
  return low;
#else
  // Knuth's algorithm D, on half words.
  const int shift = LEADING_ZEROS(divisor);
  const single_t mask = ((single_t)1 << HALF_BITS) - 1;
  single_t rest = high << shift | low >> 1 >> (WORD_BITS - 1 - shift), quotient = 0;
  divisor <<= shift, low <<= shift;
  const single_t top = divisor >> HALF_BITS, bottom = divisor & mask;
  for (int step = 0; step < 2; step++, low <<= HALF_BITS) {
    const single_t next = low >> HALF_BITS;
    single_t digit = rest / top, over = rest % top;
    while (over <= mask && (digit > mask || digit * bottom > (over << HALF_BITS | next))) digit--, over += top;
    rest = (rest << HALF_BITS | next) - digit * divisor;
    quotient = quotient << HALF_BITS | digit;
  }
  return quotient;
#endif
}

static double_word_t quotient_of(double_word_t a, double_word_t b) {
  const single_t a_high = a >> WORD_BITS, b_high = b >> WORD_BITS, b_low = b;
  if (!b_high) {
    if (a_high < b_low) return divide_by_word(a_high, a, b_low);
    return (double_word_t)(a_high / b_low) << WORD_BITS | divide_by_word(a_high % b_low, a, b_low);
  }
  // The divisor's top bits give the quotient, or one more.
  const int shift = LEADING_ZEROS(b_high);
  const single_t top = b_high << shift | b_low >> 1 >> (WORD_BITS - 1 - shift);
  single_t quotient = divide_by_word(a_high >> 1, a >> 1, top) >> (WORD_BITS - 1 - shift);
  if (quotient) quotient--;
  return quotient + (a - quotient * b >= b);
}

static double_word_t signed_quotient_of(signed_double_word_t a, signed_double_word_t b) {
  const double_word_t x = a, y = b, quotient = quotient_of(a < 0 ? -x : x, b < 0 ? -y : y);
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

#ifdef __arm__
// The quotient goes back in r0 and r1, and the remainder in r2 and r3: just where this convention puts a vector.
typedef uint64_t __attribute__((vector_size(16))) both_t;
#define DIVISION(name, quotient_of)                                            \
  FALLBACK __attribute__((pcs("aapcs"))) both_t name(uint64_t a, uint64_t b) { \
    const uint64_t quotient = quotient_of(a, b);                               \
    return (both_t){quotient, a - quotient * b};                               \
  }
DIVISION(__aeabi_uldivmod, quotient_of)
DIVISION(__aeabi_ldivmod, signed_quotient_of)
#else
#define DIVISION(quotient_name, remainder_name, both_name, quotient_of)                                         \
  FALLBACK double_word_t quotient_name(double_word_t a, double_word_t b) { return quotient_of(a, b); }          \
  FALLBACK double_word_t remainder_name(double_word_t a, double_word_t b) { return a - quotient_of(a, b) * b; } \
  FALLBACK double_word_t both_name(double_word_t a, double_word_t b, double_word_t *remainder) {                \
    const double_word_t quotient = quotient_of(a, b);                                                           \
    if (remainder) *remainder = a - quotient * b;                                                               \
    return quotient;                                                                                            \
  }
DIVISION(__udivti3, __umodti3, __udivmodti4, quotient_of)
DIVISION(__divti3, __modti3, __divmodti4, signed_quotient_of)
#endif
