// What the compiler expects of a C library. The linker drops whatever a build does not use.
#include <stdint.h>
#include <string.h>

#define FALLBACK __attribute__((weak))  // A kernel may bring its own.

typedef size_t __attribute__((aligned(1), may_alias)) word_t;

FALLBACK void *memcpy(void *restrict to, const void *restrict from, size_t size) { return memmove(to, from, size); }

FALLBACK void *memmove(void *to, const void *from, size_t size) {
  char *target = to;
  const char *source = from;
  if ((uintptr_t)target - (uintptr_t)source < size) {
    while (size--) target[size] = source[size];
    return to;
  }
  size_t i = 0;
  for (; i + sizeof(word_t) <= size; i += sizeof(word_t)) *(word_t *)(target + i) = *(word_t *)(source + i);
  for (; i < size; i++) target[i] = source[i];
  return to;
}

FALLBACK void *memset(void *to, int byte, size_t size) {
  char *target = to;
  const word_t pattern = SIZE_MAX / 255 * (uint8_t)byte;
  size_t i = 0;
  for (; i + sizeof(word_t) <= size; i += sizeof(word_t)) *(word_t *)(target + i) = pattern;
  for (; i < size; i++) target[i] = (char)byte;
  return to;
}

FALLBACK int memcmp(const void *left, const void *right, size_t size) {
  const uint8_t *a = left, *b = right;
  size_t i = 0;
  while (i + sizeof(word_t) <= size && *(word_t *)(a + i) == *(word_t *)(b + i)) i += sizeof(word_t);
  while (i < size && a[i] == b[i]) i++;
  return i < size ? a[i] - b[i] : 0;
}

FALLBACK int bcmp(const void *left, const void *right, size_t size) { return memcmp(left, right, size); }

#ifdef __arm__
#define ARM_EABI_MEMORY(alignment)                                                                      \
  void __aeabi_memcpy##alignment(void *to, const void *from, size_t size) { memmove(to, from, size); }  \
  void __aeabi_memmove##alignment(void *to, const void *from, size_t size) { memmove(to, from, size); } \
  void __aeabi_memset##alignment(void *to, size_t size, int byte) { memset(to, byte, size); }           \
  void __aeabi_memclr##alignment(void *to, size_t size) { memset(to, 0, size); }
ARM_EABI_MEMORY()
ARM_EABI_MEMORY(4)
ARM_EABI_MEMORY(8)
#endif

#ifdef __wasm__
typedef unsigned __int128 wide_t;

static wide_t join(uint64_t high, uint64_t low) { return (wide_t)high << 64 | low; }

FALLBACK wide_t __multi3(wide_t a, wide_t b) {
  const uint64_t x = (uint64_t)a, y = (uint64_t)b;
  const uint64_t x0 = (uint32_t)x, x1 = x >> 32, y0 = (uint32_t)y, y1 = y >> 32;
  const uint64_t low = x0 * y0, middle = x1 * y0 + (low >> 32), other = x0 * y1 + (uint32_t)middle;
  const uint64_t high = x1 * y1 + (middle >> 32) + (other >> 32);
  return join(high + (uint64_t)(a >> 64) * y + (uint64_t)(b >> 64) * x, other << 32 | (uint32_t)low);
}

FALLBACK wide_t __ashlti3(wide_t a, int shift) {
  const uint64_t low = (uint64_t)a, high = (uint64_t)(a >> 64);
  if (shift >= 64) return join(low << (shift - 64), 0);
  return shift ? join(high << shift | low >> (64 - shift), low << shift) : a;
}

FALLBACK wide_t __lshrti3(wide_t a, int shift) {
  const uint64_t low = (uint64_t)a, high = (uint64_t)(a >> 64);
  if (shift >= 64) return high >> (shift - 64);
  return shift ? join(high >> shift, low >> shift | high << (64 - shift)) : a;
}

FALLBACK __int128 __ashrti3(__int128 a, int shift) {
  return (__int128)(a < 0 ? ~__lshrti3(~(wide_t)a, shift) : __lshrti3((wide_t)a, shift));
}
#endif

#include "runtime_division.h"
#include "runtime_library.h"
