// Comes before each C++ file. A throw starts by calling this, so the rest of it is dead code and needs no library.
#pragma GCC system_header

extern "C" inline __attribute__((always_inline, noreturn)) void *__cxa_allocate_exception(__SIZE_TYPE__) noexcept {
  __builtin_trap();
}
