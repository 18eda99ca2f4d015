// The loops around a kernel. This file is compiled straight after kernel.c, as one unit, so every kernel
// gets the same loops with its own element size. The prefix keeps these names clear of the kernel's.
#include "kernel.h"
#include "protocol.h"

typedef limb_t mf_value[LIMBS];

enum {
  // Few enough to stay in cache. A longer slice passes over them again.
  MF_BATCH_ROOM = (MF_WORKSPACE_BYTES / 4) / sizeof(element_t),
  MF_BATCH_LENGTH = MF_BATCH_ROOM < 4096 / LANES ? MF_BATCH_ROOM : 4096 / LANES,
  // The gate's batches have each length up to this, so that every tail of an unrolled loop is met.
  MF_LONGEST_GATE_BATCH = 19,
};
_Static_assert(MF_BATCH_ROOM >= MF_LONGEST_GATE_BATCH + 8, "element_t is too large");

// The elements in an argument of a block's operation: z, x, y, or the widest.
#ifdef MF_OPERATIONS
#define MF_WIDTHS(number, z, x, y, widest, call, round) [number] = {z, x, y, widest},
static const struct {
  uint8_t mf_z, mf_x, mf_y, mf_widest;
} mf_widths[] = {{1, 1, 1, 1}, {1, 1, 1, 1}, MF_OPERATIONS(MF_WIDTHS)};
#define MF_WIDTH(block, argument) ((uint32_t)mf_widths[(block)->operation].argument)
#define MF_IS_FURTHER(block) ((block)->operation > 1)
#else
#define MF_OPERATIONS(f)
#define MF_WIDTH(block, argument) 1u
#define MF_IS_FURTHER(block) 0
#endif

static inline mf_value *mf_column(struct mf_block *mf, uint32_t mf_index) {
  return (mf_value *)(mf + 1) + (size_t)mf_index * mf->rows * MF_WIDTH(mf, mf_widest);
}
#define MF_X(block) mf_column(block, 0)
#define MF_Y(block) mf_column(block, 1)
#define MF_Z(block) mf_column(block, 2)

#if MF_OWN_ELEMENT
#define MF_ARGUMENT(element) (element)
#define mf_pack mont_pack
#define mf_unpack mont_unpack
#else
#define MF_ARGUMENT(element) (*(element))
#define mf_pack(element, values) __builtin_memcpy(element, values, sizeof(mf_value))
#define mf_unpack(values, element) __builtin_memcpy(values, element, sizeof(mf_value))
#endif

#define MF_MUL(z, x, y) mont_mul(MF_ARGUMENT(z), MF_ARGUMENT(x), MF_ARGUMENT(y))
#if MF_OWN_SQUARE
#define MF_SQR(z, x) mont_sqr(MF_ARGUMENT(z), MF_ARGUMENT(x))
#elif MF_SQUARES_BY_COPY
#define MF_SQR(z, x) mf_square_by_copy(z, x)
static inline __attribute__((always_inline)) void mf_square_by_copy(element_t *mf_z, element_t *mf_x) {
  element_t mf_copy;
  __builtin_memcpy(&mf_copy, mf_x, sizeof mf_copy);
  MF_MUL(mf_z, mf_x, &mf_copy);
}
#else
#define MF_SQR(z, x) MF_MUL(z, x, x)
#endif

#include "entry_in_place.h"

#ifdef __clang__
#define MF_ROLLED _Pragma("clang loop unroll(disable)")
#else
#define MF_ROLLED _Pragma("GCC unroll 1")
#endif

// Dependent products, in place: x *= y; y *= x. `count` is even.
MF_CALLED static void mf_chain(uint32_t mf_squares, element_t *mf_x, element_t *mf_y, uint32_t mf_count) {
  MF_START_CHAIN(1);
  if (mf_squares) {
    MF_ROLLED for (; mf_count; mf_count -= 2) {
      MF_SQR(MF_INTO(mf_x), mf_x), MF_TAKE(mf_x);
      MF_SQR(MF_INTO(mf_x), mf_x), MF_TAKE(mf_x);
    }
  } else {
    MF_ROLLED for (; mf_count; mf_count -= 2) {
      MF_MUL(MF_INTO(mf_x), mf_x, mf_y), MF_TAKE(mf_x);
      MF_MUL(MF_INTO(mf_y), mf_y, mf_x), MF_TAKE(mf_y);
    }
  }
  MF_END_CHAIN();
}

MF_CALLED static void mf_batch(uint32_t mf_squares, element_t *mf_z, element_t *mf_x, element_t *mf_y,
                               uint32_t mf_count) {
#if MF_OWN_BATCH && MF_OWN_SQUARE
  mf_squares ? mont_sqr_batch(mf_z, mf_x, mf_count) : mont_mul_batch(mf_z, mf_x, mf_y, mf_count);
#elif MF_OWN_BATCH && MF_SQUARES_BY_COPY
  if (mf_squares) __builtin_memcpy(mf_y, mf_x, mf_count * sizeof(element_t));
  mont_mul_batch(mf_z, mf_x, mf_y, mf_count);
#elif MF_OWN_BATCH
  mont_mul_batch(mf_z, mf_x, mf_squares ? mf_x : mf_y, mf_count);
#else
  if (mf_squares) {
    MF_ROLLED for (; mf_count; mf_count--, mf_z++, mf_x++) MF_SQR(mf_z, mf_x);
  } else {
    MF_ROLLED for (; mf_count; mf_count--, mf_z++, mf_x++, mf_y++) MF_MUL(mf_z, mf_x, mf_y);
  }
#endif
}

// Each further operation has loops of its own, so that none pays for choosing among them.
#define MF_LOOPS(number, z, x, y, widest, call, round)                                                            \
  MF_CALLED static void mf_chain_##number(element_t *mf_z, element_t *mf_x, element_t *mf_y, uint32_t mf_count) { \
    (void)mf_y, (void)mf_z;                                                                                       \
    MF_START_CHAIN(widest);                                                                                       \
    MF_ROLLED for (; mf_count; mf_count -= 2) round;                                                              \
    MF_END_CHAIN();                                                                                               \
  }                                                                                                               \
  MF_CALLED static void mf_batch_##number(element_t *mf_z, element_t *mf_x, element_t *mf_y, uint32_t mf_count) { \
    MF_ROLLED for (; mf_count; mf_count--, mf_z += widest, mf_x += widest, mf_y += widest) call;                  \
  }
MF_OPERATIONS(MF_LOOPS)

#define MF_IF_CHAIN(number, ...) \
  if (mf->operation == number) mf_chain_##number(mf_z, mf_x, mf_y, mf_count);
#define MF_IF_BATCH(number, ...) \
  if (mf->operation == number) mf_batch_##number(mf_z, mf_x, mf_y, mf_count);
#define MF_CHOOSER static inline __attribute__((always_inline)) void

MF_CHOOSER mf_any_chain(const struct mf_block *mf, element_t *mf_z, element_t *mf_x, element_t *mf_y,
                        uint32_t mf_count) {
  (void)mf_z;
  MF_OPERATIONS(MF_IF_CHAIN)
  if (!MF_IS_FURTHER(mf)) mf_chain(mf->operation, mf_x, mf_y, mf_count);
}

MF_CHOOSER mf_any_batch(const struct mf_block *mf, element_t *mf_z, element_t *mf_x, element_t *mf_y,
                        uint32_t mf_count) {
  MF_OPERATIONS(MF_IF_BATCH)
  if (!MF_IS_FURTHER(mf)) mf_batch(mf->operation, mf_z, mf_x, mf_y, mf_count);
}

// Keeps the first fault, and says whether this was it.
static int mf_report(struct mf_block *mf, enum mf_fault mf_fault, uint32_t mf_row) {
  if (mf->fault) return 0;
  mf->fault = mf_fault, mf->fault_row = mf_row;
  return 1;
}

// `stride` is the values in a row.
static void mf_load(element_t *mf_element, const mf_value *mf_from, uint32_t mf_stride, const uint32_t mf_rows[LANES]) {
  mf_value mf_lanes[LANES];
  for (int mf_i = 0; mf_i < LANES; mf_i++) {
    __builtin_memcpy(mf_lanes[mf_i], mf_from[mf_rows[mf_i] * mf_stride], sizeof(mf_value));
  }
  mf_pack(mf_element, mf_lanes);
}

#define MF_EACH_PART(block, argument) for (uint32_t mf_part = 0; mf_part < MF_WIDTH(block, argument); mf_part++)

#include "entry_apply.h"
#include "entry_timed.h"

void mf_construct(void);  // In runtime.c.

mf_entry_t mf_entry;
void mf_entry(uint32_t mf_step, struct mf_block *mf, void *mf_workspace, uint32_t mf_count, uint32_t mf_seed) {
  if (mf_step == MF_PREPARE) mf_construct();
  if (mf->kind == MF_CHAIN) {
    mf_chain_step(mf_step, mf, mf_workspace, mf_count);
  } else if (mf->kind == MF_BATCH) {
    mf_batch_step(mf_step, mf, mf_workspace, mf_count, mf_seed);
  } else if (mf_step == MF_RUN) {
    mf_apply(mf, mf_workspace);
  }
}
