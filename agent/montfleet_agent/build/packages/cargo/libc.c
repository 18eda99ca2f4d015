// What Rust's standard library needs of a C library, where it only computes. The linker drops whatever is not used.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FALLBACK __attribute__((weak))

// On paths that one thread which does not panic never takes, such as waiting for a lock.
#define TRAP(name) \
  FALLBACK void name(void) { __builtin_trap(); }
TRAP(syscall)
TRAP(__errno_location)
TRAP(_Unwind_Resume)

enum { HEAP_BYTES = 1 << 20, ALIGNMENT = 64, SIZE_CLASSES = 14 };

// A block holds ALIGNMENT << size_class bytes, after this header.
struct block {
  _Alignas(ALIGNMENT) struct block *next_free;
  size_t size_class;
};

static struct block heap[HEAP_BYTES / ALIGNMENT], *free_blocks[SIZE_CLASSES];
static size_t used;

FALLBACK void *malloc(size_t size) {
  size_t size_class = 0;
  while (size_class < SIZE_CLASSES && (size_t)ALIGNMENT << size_class < size) size_class++;
  if (size_class == SIZE_CLASSES) return NULL;
  struct block *block = free_blocks[size_class];
  if (block) {
    free_blocks[size_class] = block->next_free;
    return block + 1;
  }
  const size_t length = 1 + ((size_t)1 << size_class);
  if (used + length > HEAP_BYTES / ALIGNMENT) return NULL;
  block = heap + used;
  used += length;
  block->size_class = size_class;
  return block + 1;
}

FALLBACK void free(void *memory) {
  if (!memory) return;
  struct block *block = (struct block *)memory - 1;
  block->next_free = free_blocks[block->size_class];
  free_blocks[block->size_class] = block;
}

FALLBACK void *calloc(size_t count, size_t size) {
  size_t bytes;
  void *memory = __builtin_mul_overflow(count, size, &bytes) ? NULL : malloc(bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

FALLBACK void *realloc(void *memory, size_t size) {
  if (!memory) return malloc(size);
  const size_t room = (size_t)ALIGNMENT << ((struct block *)memory - 1)->size_class;
  if (size <= room) return memory;
  void *larger = malloc(size);
  if (!larger) return NULL;
  memcpy(larger, memory, room);
  free(memory);
  return larger;
}

FALLBACK int posix_memalign(void **memory, size_t alignment, size_t size) {
  enum { NO_MEMORY = 12 };
  *memory = alignment <= ALIGNMENT ? malloc(size) : NULL;
  return *memory ? 0 : NO_MEMORY;
}
