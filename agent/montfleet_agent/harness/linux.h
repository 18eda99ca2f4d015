// All that the executor needs of Linux and Android, with no C library: linking one takes minutes.
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { OS_LOWEST_FREE_BIT = sizeof(uintptr_t) == 8 ? 37 : 29 };  // Such addresses are free under any kernel.

#if defined(__x86_64__)
enum { SYS_READ = 0, SYS_WRITE = 1, SYS_MMAP = 9, SYS_MPROTECT = 10, SYS_MUNMAP = 11 };
enum { SYS_CLOCK_GETTIME = 228, SYS_EXIT = 231, SYS_GETCPU = 309, SYS_SET_AFFINITY = 203 };

static inline long system_call(long number, long a, long b, long c, long d, long e) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

__asm__(".text; .globl _start; _start: and $-16, %rsp; call execute");
#elif defined(__aarch64__)
enum { SYS_READ = 63, SYS_WRITE = 64, SYS_MMAP = 222, SYS_MPROTECT = 226, SYS_MUNMAP = 215 };
enum { SYS_CLOCK_GETTIME = 113, SYS_EXIT = 94, SYS_GETCPU = 168, SYS_SET_AFFINITY = 122 };

static inline long system_call(long number, long a, long b, long c, long d, long e) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = 0;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

__asm__(".text\n.globl _start\n_start: bl execute");
#elif defined(__arm__)
enum { SYS_READ = 3, SYS_WRITE = 4, SYS_MMAP = 192, SYS_MPROTECT = 125, SYS_MUNMAP = 91 };
enum { SYS_CLOCK_GETTIME = 263, SYS_EXIT = 248, SYS_GETCPU = 345, SYS_SET_AFFINITY = 241 };
enum { SYS_CACHEFLUSH = 0xf0002 };

static inline long system_call(long number, long a, long b, long c, long d, long e) {
  register long r7 __asm__("r7") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b;
  register long r2 __asm__("r2") = c, r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = 0;
  __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5) : "memory");
  return r0;
}

__asm__(".text\n.globl _start\n_start: bl execute");
#endif

static inline _Noreturn void os_exit(int status) {
  for (;;) system_call(SYS_EXIT, status, 0, 0, 0, 0);
}

static inline long os_read(int file, void *to, size_t size) {
  return system_call(SYS_READ, file, (long)to, (long)size, 0, 0);
}

static inline long os_write(int file, const void *from, size_t size) {
  return system_call(SYS_WRITE, file, (long)from, (long)size, 0, 0);
}

// Zeroed, writable memory, at `hint` if that is free. NULL on failure.
static inline void *os_map(uintptr_t hint, size_t size) {
  enum { READ_WRITE = 3, PRIVATE_ANONYMOUS = 0x22 };
  const long address = system_call(SYS_MMAP, (long)hint, (long)size, READ_WRITE, PRIVATE_ANONYMOUS, -1);
  return (unsigned long)address > -4096ul ? NULL : (void *)address;
}

static inline void os_unmap(void *memory, size_t size) { system_call(SYS_MUNMAP, (long)memory, (long)size, 0, 0, 0); }

static inline int os_make_executable(void *memory, size_t size) {
  enum { READ_EXECUTE = 5 };
  // On AArch64 the kernel itself brings the instruction cache up to date for fresh pages.
  if (system_call(SYS_MPROTECT, (long)memory, (long)size, READ_EXECUTE, 0, 0)) return 0;
#ifdef __arm__
  system_call(SYS_CACHEFLUSH, (long)memory, (long)memory + (long)size, 0, 0, 0);
#endif
  return 1;
}

// Stays on the core that the scheduler chose, which is the least busy one that the agent may use.
static inline void os_pin_to_core(void) {
  unsigned core = 0;
  uint8_t cores[128] = {0};
  if (system_call(SYS_GETCPU, (long)&core, 0, 0, 0, 0) || core >= 8 * sizeof cores) return;
  cores[core / 8] = (uint8_t)(1 << core % 8);
  system_call(SYS_SET_AFFINITY, 0, sizeof cores, (long)cores, 0, 0);
}

static inline uint64_t os_nanoseconds(void) {
  enum { CLOCK_MONOTONIC_RAW = 4 };
  long time[2] = {0};
  system_call(SYS_CLOCK_GETTIME, CLOCK_MONOTONIC_RAW, (long)time, 0, 0, 0);
  return (uint64_t)time[0] * 1000000000 + (uint64_t)time[1];
}
