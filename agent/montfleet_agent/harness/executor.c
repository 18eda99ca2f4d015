// The native executor: reads a plan from standard input, runs it, and writes the blocks and the time of
// each slice to standard output. protocol.py describes the bytes. It holds no policy: Python drew every
// address, length and order.
#include <string.h>

#include "protocol.h"
#ifdef __APPLE__
#include "macos.h"
#else
#include "linux.h"
#endif

enum { SMALLEST_PAGE = 4 << 10, LARGEST_PAGE = 64 << 10, EXIT_EXECUTOR_FAULT = 70 };

struct image_header {  // Written by image.ld.
  uint32_t entry, alignment, text_address, text_size, relocations, code_end;
  uint32_t data_address, data_in_file, data_size, memory_size;
};

struct image {
  const struct image_header *file;
  uint8_t *mapping;
  size_t mapping_size;
  mf_entry_t *entry;
};

struct block {
  struct image *image;
  struct mf_block *memory;
  uint32_t size;
};

struct plan {
  uint32_t images, blocks, launches, slices;
};

struct placement {
  uint32_t image, address, offset;
};

struct slice {
  uint32_t block, count, seed, stack_offset;
};

static _Noreturn void fail(const char *reason) {
  while (*reason) os_write(2, reason++, 1);
  os_exit(EXIT_EXECUTOR_FAULT);
}

static void *allocate(uintptr_t hint, size_t size) {
  void *memory = os_map(hint, size + 1);
  if (!memory) fail("the executor is out of memory\n");
  return memory;
}

static void receive(void *to, size_t size) {
  for (long got; size; to = (char *)to + got, size -= (size_t)got) {
    if ((got = os_read(0, to, size)) <= 0) fail("the plan ends early\n");
  }
}

static void send(const void *from, size_t size) {
  for (long sent; size; from = (const char *)from + sent, size -= (size_t)sent) {
    if ((sent = os_write(1, from, size)) <= 0) fail("the executor cannot write its answer\n");
  }
}

// A counter that is read without leaving user space, once every earlier instruction has finished.
static inline uint64_t ticks(void) {
#if defined(__x86_64__)
  uint32_t low, high;
  __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
  return (uint64_t)high << 32 | low;
#elif defined(__aarch64__)
  uint64_t count;
  __asm__ volatile("isb\nmrs %0, cntvct_el0\nisb" : "=r"(count) : : "memory");
  return count;
#else
  return os_nanoseconds();
#endif
}

// ARMv7 has no instruction for this, and there is no library to do it.
static double to_double(uint64_t value) { return (uint32_t)(value >> 32) * 0x1p32 + (uint32_t)value; }

static void relocate(uint8_t *base, const struct image_header *file) {
  const uintptr_t *entry = (const uintptr_t *)((const uint8_t *)file + file->relocations);
  const uintptr_t *end = (const uintptr_t *)((const uint8_t *)file + file->code_end);
  // A static link leaves only relative relocations: Rela on 64-bit targets, and Rel on 32-bit ones.
  for (const int has_addend = sizeof(uintptr_t) == 8; entry < end; entry += 2 + has_addend) {
    uintptr_t *pointer = (uintptr_t *)(base + entry[0]);
    *pointer = (uintptr_t)base + (has_addend ? entry[2] : *pointer);
  }
}

// How far the image may be shifted. AArch64's adrp finds data by its page, so it pins an image to pages.
static uint32_t placement_step(const struct image_header *file) {
#ifdef __aarch64__
  const uint32_t *code = (const uint32_t *)((const uint8_t *)file + file->text_address);
  for (uint32_t i = 0; i < file->text_size / 4; i++) {
    if ((code[i] & 0x9f000000) == 0x90000000) return 4096;
  }
#endif
  return file->alignment > 16 ? file->alignment : 16;
}

// Where code lies can move its speed by 10%, so each launch loads it afresh, somewhere else.
static void place(struct image *image, const struct placement *placement) {
  const struct image_header *file = image->file;
  const uintptr_t lowest = (uintptr_t)1 << OS_LOWEST_FREE_BIT;
  const uintptr_t hint = lowest + (uintptr_t)placement->address * LARGEST_PAGE % lowest;
  const uint32_t offset = placement->offset % LARGEST_PAGE & -placement_step(file);

  image->mapping_size = offset + file->memory_size;
  image->mapping = allocate(hint, image->mapping_size);
  uint8_t *base = image->mapping + offset;
  memcpy(base, file, file->code_end);
  memcpy(base + file->data_address, (const uint8_t *)file + file->data_in_file, file->data_size);
  relocate(base, file);
  if (!os_make_executable(image->mapping, offset + file->code_end)) fail("memory cannot be made executable\n");
  image->entry = (mf_entry_t *)(base + file->entry);
}

static size_t room_for(const struct block *block) { return (block->size + SMALLEST_PAGE - 1) & -(size_t)SMALLEST_PAGE; }

// Where a block lies decides which operands stay in the cache, and that can be worth 2%. So each launch lays the
// blocks out again, in the order in which it loads their images. Returns the end of those that it moved.
static uint8_t *move_blocks(struct block *blocks, uint32_t count, const struct image *image, uint8_t *to) {
  for (struct block *block = blocks; block < blocks + count; block++) {
    if (block->image != image) continue;
    block->memory = memcpy(to, block->memory, block->size);
    to += room_for(block);
  }
  return to;
}

// A build that leaves the floating-point state changed must not make the next one wrong.
static inline void reset_float_state(void) {
#if defined(__x86_64__)
  const uint32_t default_mxcsr = 0x1f80;
  __asm__ volatile("fninit; ldmxcsr %0; cld" : : "m"(default_mxcsr) : "memory");
#elif defined(__aarch64__)
  __asm__ volatile("msr fpcr, xzr" : : : "memory");
#else
  __asm__ volatile("vmsr fpscr, %0" : : "r"(0) : "memory");
#endif
}

__attribute__((noinline)) static double run(const struct block *block, const struct slice *slice, void *workspace) {
  void *padding = __builtin_alloca(slice->stack_offset);
  __asm__ volatile("" : : "r"(padding) : "memory");
  mf_entry_t *entry = block->image->entry;

  entry(MF_PREPARE, block->memory, workspace, slice->count, slice->seed);
  const uint64_t start = ticks();
  entry(MF_RUN, block->memory, workspace, slice->count, slice->seed);
  const uint64_t end = ticks();
  entry(MF_VERIFY, block->memory, workspace, slice->count, slice->seed);
  reset_float_state();
  return to_double(end - start);
}

// Returns the end of the durations that it wrote.
static double *launch(const struct plan *plan, struct image *images, struct block *blocks, struct slice *slices,
                      uint8_t *block_room, uint8_t *workspace, double *durations) {
  struct {
    uint32_t slices, data_offset;
  } header;
  receive(&header, sizeof header);
  for (uint32_t i = 0; i < plan->images; i++) {
    struct placement placement;
    receive(&placement, sizeof placement);
    place(&images[placement.image], &placement);
    if (plan->images > 1) block_room = move_blocks(blocks, plan->blocks, &images[placement.image], block_room);
  }
  receive(slices, header.slices * sizeof *slices);
  for (const struct slice *slice = slices; slice < slices + header.slices; slice++) {
    *durations++ = run(&blocks[slice->block], slice, workspace + header.data_offset);
  }
  for (uint32_t i = 0; i < plan->images; i++) os_unmap(images[i].mapping, images[i].mapping_size);
  return durations;
}

static void *receive_sized(uint32_t *size) {
  receive(size, sizeof *size);
  void *memory = allocate(0, *size);
  receive(memory, *size);
  return memory;
}

__attribute__((used)) _Noreturn void execute(void) {
  struct plan plan;
  receive(&plan, sizeof plan);
  struct image *images = allocate(0, plan.images * sizeof *images);
  struct block *blocks = allocate(0, plan.blocks * sizeof *blocks);
  struct slice *slices = allocate(0, plan.slices * sizeof *slices);
  double *durations = allocate(0, plan.slices * sizeof *durations), *next = durations;
  uint8_t *workspace = allocate(0, MF_WORKSPACE_BYTES);

  for (uint32_t i = 0, size; i < plan.images; i++) images[i].file = receive_sized(&size);
  size_t room = 0;
  for (uint32_t i = 0, image; i < plan.blocks; i++) {
    receive(&image, sizeof image);
    blocks[i].image = &images[image];
    blocks[i].memory = receive_sized(&blocks[i].size);
    if (plan.images > 1) room += room_for(&blocks[i]);
  }
  uint8_t *block_rooms[] = {allocate(0, room), allocate(0, room)};  // Launches move the blocks from one to the other.

  if (plan.launches > 1) os_pin_to_core();  // A gate is one launch, and may as well move to an idle core.
  const uint64_t first_ns = os_nanoseconds(), first_tick = ticks();
  for (uint32_t i = 0; i < plan.launches; i++) {
    next = launch(&plan, images, blocks, slices, block_rooms[i % 2], workspace, next);
  }
  const double tick_ns = to_double(os_nanoseconds() - first_ns) / to_double(ticks() - first_tick + 1);
  for (uint32_t i = 0; i < plan.slices; i++) durations[i] *= tick_ns;

  for (uint32_t i = 0; i < plan.blocks; i++) send(blocks[i].memory, blocks[i].size);
  send(durations, plan.slices * sizeof *durations);
  os_exit(0);
}
