// The part of runtime.c that lets ordinary code link. A kernel has no output and no way out, so both are a crash.

FALLBACK size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

FALLBACK int strcmp(const char *left, const char *right) {
  while (*left && *left == *right) left++, right++;
  return (uint8_t)*left - (uint8_t)*right;
}

FALLBACK void *memchr(const void *from, int byte, size_t size) {
  for (const uint8_t *at = from; size; at++, size--) {
    if (*at == (uint8_t)byte) return (void *)at;
  }
  return 0;
}

FALLBACK int __popcountdi2(uint64_t word) {  // For gcc.
  word -= word >> 1 & UINT64_MAX / 3;
  word = (word & UINT64_MAX / 5) + (word >> 2 & UINT64_MAX / 5);
  return ((word + (word >> 4)) & UINT64_MAX / 17) * (UINT64_MAX / 255) >> 56;
}

// WebAssembly checks each signature. The names are given apart, since a compiler knows many of them.
#define CRASHES(result, name, ...)                            \
  FALLBACK result crashes_##name(__VA_ARGS__) __asm__(#name); \
  result crashes_##name(__VA_ARGS__) { __builtin_trap(); }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
CRASHES(void, abort, void)
CRASHES(void, exit, int status)
CRASHES(void, _Exit, int status)
CRASHES(void, __assert_fail, void *condition, void *file, int line, void *function)
CRASHES(int, printf, void *format, ...)
CRASHES(int, fprintf, void *file, void *format, ...)
CRASHES(int, vfprintf, void *file, void *format, void *arguments)
CRASHES(int, puts, void *text)
CRASHES(int, fputs, void *text, void *file)
CRASHES(int, putchar, int character)
CRASHES(int, fputc, int character, void *file)
CRASHES(size_t, fwrite, void *from, size_t size, size_t count, void *file)
CRASHES(int, fflush, void *file)
CRASHES(void, perror, void *text)
FALLBACK void *const stdout = 0, *const stderr = 0;

// For C++: std::terminate, the standard libraries' own failures, and `delete`, which every virtual destructor names.
CRASHES(void, _ZSt9terminatev, void)
CRASHES(void, _ZNSt3__122__libcpp_verbose_abortEPKcz, void *format, ...)
CRASHES(void, _ZSt24__throw_out_of_range_fmtPKcz, void *format, ...)
CRASHES(void, __cxa_pure_virtual, void)
CRASHES(void, _ZdlPv, void *object)
CRASHES(void, _ZdlPvm, void *object, size_t size)
CRASHES(void, _ZdlPvj, void *object, size_t size)

// Nothing is ever destroyed, and libstdc++'s <iostream> has nothing to set up.
FALLBACK int __cxa_atexit(void *destructor, void *object, void *library) { return 0; }
FALLBACK int __aeabi_atexit(void *object, void *destructor, void *library) { return 0; }
FALLBACK void _ZNSt8ios_base4InitC1Ev(void *self) {}
FALLBACK void _ZNSt8ios_base4InitD1Ev(void *self) {}
#pragma GCC diagnostic pop

// Only their addresses are taken. The last three are the kinds of type_info, which each virtual table names.
FALLBACK const char __dso_handle = 0, _ZTVN10__cxxabiv117__class_type_infoE = 0,
                    _ZTVN10__cxxabiv120__si_class_type_infoE = 0, _ZTVN10__cxxabiv121__vmi_class_type_infoE = 0;

// Runs the constructors of globals, once for each copy of a build.
void mf_construct(void) {
  static int is_done;
  if (is_done) return;
  is_done = 1;
#ifdef __wasm__
  void __wasm_call_ctors(void);
  __wasm_call_ctors();
#else
  typedef void constructor_t(void);
  __attribute__((visibility("hidden"))) extern constructor_t *mf_constructors[], *mf_constructors_end[];
  for (constructor_t **each = mf_constructors; each < mf_constructors_end; each++) (*each)();
#endif
}
