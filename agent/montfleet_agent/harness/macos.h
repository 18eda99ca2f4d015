// What linux.h gives the executor, over libSystem: macOS has no stable system calls.
#pragma once
#include <libkern/OSCacheControl.h>
#include <pthread/qos.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { OS_LOWEST_FREE_BIT = 40 };  // Apple silicon reserves the addresses from 64 to 448 GiB.

_Noreturn void execute(void);

int main(void) { execute(); }

static inline _Noreturn void os_exit(int status) { _exit(status); }

static inline long os_read(int file, void *to, size_t size) { return read(file, to, size); }

static inline long os_write(int file, const void *from, size_t size) { return write(file, from, size); }

static inline void *os_map(uintptr_t hint, size_t size) {
  void *memory = mmap((void *)hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

static inline void os_unmap(void *memory, size_t size) { munmap(memory, size); }

// It is never writable and executable at once, and the executor has no hardened runtime, so MAP_JIT is not needed.
static inline int os_make_executable(void *memory, size_t size) {
  if (mprotect(memory, size, PROT_READ | PROT_EXEC)) return 0;
  sys_icache_invalidate(memory, size);
  return 1;
}

// macOS cannot pin a thread. This class of service asks for a performance core.
static inline void os_pin_to_core(void) { pthread_set_qos_class_self_np(QOS_CLASS_USER_INTERACTIVE, 0); }

static inline uint64_t os_nanoseconds(void) { return clock_gettime_nsec_np(CLOCK_UPTIME_RAW); }
