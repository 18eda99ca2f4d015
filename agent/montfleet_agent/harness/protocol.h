// The contract between an executor and a build. protocol.py and executor.js mirror it.
#pragma once
#include <stdint.h>

enum { MF_WORKSPACE_BYTES = 4 << 20 };

// A slice is these three steps in turn. Only MF_RUN is timed.
enum mf_step { MF_PREPARE, MF_RUN, MF_VERIFY };

enum mf_kind { MF_APPLY, MF_APPLY_BATCH, MF_CHAIN, MF_BATCH };
enum mf_aliasing { MF_DISTINCT, MF_Z_IS_X, MF_Z_IS_Y, MF_Y_IS_X, MF_ALL_ALIASED };
enum mf_fault { MF_NO_FAULT, MF_WRONG_RESULT, MF_STRAY_WRITE, MF_OPERAND_CHANGED };

// A block is one piece of work with its answers: this header, then columns x, y and z of `rows` arguments each.
// Every argument has the room of its operation's widest. Operation 0 is the product, and 1 the square.
struct mf_block {
  uint32_t kind, operation, aliasing, rows;
  uint32_t fault, fault_row, reserved[2];
};

// The one way into a build. `count` is in calls, and `seed` chooses a batch's operands.
typedef void mf_entry_t(uint32_t step, struct mf_block *block, void *workspace, uint32_t count, uint32_t seed);
