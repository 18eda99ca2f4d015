// Harmless, bounded attempts at what the sandbox forbids. Standard input is a probe's letter, then its argument.
// The exit status is GOT_THROUGH or STOPPED. Call numbers come from Linux's own headers.
#include <asm/unistd.h>

#include "linux.h"

enum { GOT_THROUGH = 0, STOPPED = 1, MIB = 1 << 20, PAGE = 64 << 10 };
enum { CURRENT_FOLDER = -100, READ_WRITE = 3, ANONYMOUS = 0x20, SHARED = 1, PRIVATE = 2, GROWS_DOWN = 0x100 };

#define CALL(name, ...) CALL_(__NR_##name, __VA_ARGS__, 0, 0, 0, 0, 0)
#define CALL_(number, a, b, c, d, e, ...) system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

static int failed(long result) { return (unsigned long)result > -4096ul; }

static long map(size_t size, int flags) { return system_call(SYS_MMAP, 0, (long)size, READ_WRITE, flags, -1); }

static void sleep_for(long seconds) { CALL(nanosleep, ((long[]){seconds, 0})); }

static int connects(int family, const void *address, size_t size) {
  const long socket = CALL(socket, family, 1);
  return !failed(socket) && !failed(CALL(connect, socket, address, size));
}

// 1.75 GiB in all, none of it touched. Read-only pages escape the limit on data.
static int maps_piece_by_piece(void) {
  for (int i = 0; i < 28; i++) {
    const long piece = map(64 * MIB, PRIVATE | ANONYMOUS);
    if (failed(piece)) return 0;
    CALL(mprotect, piece, 64 * MIB, 1);
  }
  return 1;
}

static int fills(int file) { return !failed(CALL(lseek, file, 40 * MIB, 0)) && os_write(file, "x", 1) == 1; }

static int forks(void) {
  const long child = CALL(clone, 17);
  if (child == 0) os_exit(0);
  return !failed(child);
}

// Each waits for a signal that never comes, and ends with the process.
static int starts_threads(int count) {
  enum { LIKE_PTHREAD = 0x50f00 };
  while (count--) {
    const long thread = CALL(clone, LIKE_PTHREAD);  // It shares this stack, so it must call no function.
    while (thread == 0) CALL(rt_sigsuspend, "\0\0\0\0\0\0\0", 8);
    if (failed(thread)) return 0;
  }
  return 1;
}

static int attempt(char probe, const char *argument, size_t size) {
  switch (probe) {
    case 'r':
      return !failed(CALL(openat, CURRENT_FOLDER, argument, 0));
    case 'w':
      return !failed(CALL(openat, CURRENT_FOLDER, argument, 0101, 0600));
    case 'n':
      return connects(argument[0], argument, size);
    case 'p':
      return !failed(map(1792u * MIB, PRIVATE | ANONYMOUS));
    case 'o':
      return maps_piece_by_piece();
    case 's':
      return !failed(map(PAGE, SHARED | ANONYMOUS));
    case 'g':
      return !failed(map(PAGE, PRIVATE | ANONYMOUS | GROWS_DOWN));
    case 'm':
      return !failed(CALL(memfd_create, "probe"));
    case 'v': {
      const long segment = CALL(shmget, 0, PAGE, 0600);
      if (!failed(segment)) CALL(shmctl, segment, 0);
      return !failed(segment);
    }
    case 'i':
      return !failed(CALL(pipe2, ((int[2]){0})));
    case 'd':
      return fills(*argument);
    case 'f':
      return forks();
    case 't':
      return starts_threads(*argument);
    case 'c':
      return *(volatile int *)8;
    case 'z':
      sleep_for(30);
      return 1;
  }
  return 1;
}

__attribute__((used)) _Noreturn void execute(void) {
  static char input[512];
  const long size = os_read(0, input, sizeof input - 1);
  os_exit(attempt(input[0], input + 1, (size_t)size - 1) ? GOT_THROUGH : STOPPED);
}
