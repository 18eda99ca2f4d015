// The timed half of entry.c: the three steps of a slice, for a chain and for a batch.

// A chain lives in its block between slices, so it never repeats an operand, and one look at its end
// checks every product that was timed.
static void mf_chain_step(uint32_t mf_step, struct mf_block *mf, element_t *mf_x, uint32_t mf_count) {
  const uint32_t mf_stride = MF_WIDTH(mf, mf_widest);
  element_t *mf_y = mf_x + mf_stride, *mf_z = mf_y + mf_stride;
  if (mf_step == MF_RUN) {
    mf_any_chain(mf, mf_z, mf_x, mf_y, mf_count);
  } else if (mf_step == MF_PREPARE) {
    MF_EACH_PART(mf, mf_widest) {
      mf_load_rows(mf_x + mf_part, MF_X(mf) + mf_part, mf_stride, 0, LANES);
      mf_load_rows(mf_y + mf_part, MF_Y(mf) + mf_part, mf_stride, 0, LANES);
      if (MF_IS_FURTHER(mf)) mf_load_rows(mf_z + mf_part, MF_X(mf) + mf_part, mf_stride, 0, LANES);
    }
  } else {
    MF_EACH_PART(mf, mf_widest) {
      mf_store_rows(MF_X(mf) + mf_part, mf_stride, mf_x + mf_part, 0, LANES);
      mf_store_rows(MF_Y(mf) + mf_part, mf_stride, mf_y + mf_part, 0, LANES);
    }
  }
}

// Rows in an order that no branch predictor can learn: the high bits of Knuth's 64-bit LCG.
static void mf_draw_rows(uint32_t mf_rows[LANES], uint32_t mf_pool, uint64_t *mf_state) {
  for (int mf_i = 0; mf_i < LANES; mf_i++) {
    *mf_state = *mf_state * 6364136223846793005u + 1442695040888963407u;
    mf_rows[mf_i] = (uint32_t)((*mf_state >> 32) * mf_pool >> 32);
  }
}

// Whether a result is the answer plus a multiple of p, and below the kernel's bound.
static int mf_is_right(const mf_value mf_result, const mf_value mf_answer) {
  mf_value mf_allowed;
  __builtin_memcpy(mf_allowed, mf_answer, sizeof(mf_value));
  for (;;) {
    limb_t mf_difference = 0, mf_carry = 0;
    for (int mf_i = 0; mf_i < LIMBS; mf_i++) mf_difference |= mf_allowed[mf_i] ^ mf_result[mf_i];
    if (!mf_difference) return 1;

    int mf_too_large = 0;
    MF_ROLLED for (int mf_i = 0; mf_i < LIMBS; mf_i++) {
      const limb_t mf_sum = (mf_allowed[mf_i] + MODULUS[mf_i] + mf_carry) & LIMB_MASK;
      mf_carry = mf_carry ? mf_sum <= MODULUS[mf_i] : mf_sum < MODULUS[mf_i];
      mf_allowed[mf_i] = mf_sum;
      if (mf_sum != MF_LARGEST_RESULT[mf_i]) mf_too_large = mf_sum > MF_LARGEST_RESULT[mf_i];
    }
    if (mf_carry || mf_too_large) return 0;
  }
}

// A batch draws fresh operands from the block's pool for each slice. Column z holds Python's answers.
static void mf_batch_step(uint32_t mf_step, struct mf_block *mf, element_t *mf_x, uint32_t mf_count,
                          uint64_t mf_state) {
  // The gaps keep x[i], y[i] and z[i] apart mod 4096, where CPUs mistake one address for another.
  const uint32_t mf_gap = 1344 / sizeof(element_t);
  element_t *mf_y = mf_x + MF_BATCH_LENGTH + mf_gap, *mf_z = mf_y + MF_BATCH_LENGTH + mf_gap;
  const uint32_t mf_stride = MF_WIDTH(mf, mf_widest), mf_most = MF_BATCH_LENGTH / mf_stride;
  const uint32_t mf_length = mf_count < mf_most ? mf_count : mf_most;

  if (mf_step == MF_RUN) {
    for (; mf_count > mf_length; mf_count -= mf_length) mf_any_batch(mf, mf_z, mf_x, mf_y, mf_length);
    mf_any_batch(mf, mf_z, mf_x, mf_y, mf_count);
    return;
  }
  if (mf_step == MF_PREPARE) mf_poison(mf_z, mf_length * mf_stride, (uint32_t)mf_state);
  MF_ROLLED for (uint32_t mf_i = 0; mf_i < mf_length; mf_i++) {
    uint32_t mf_rows[LANES];
    mf_draw_rows(mf_rows, mf->rows, &mf_state);
    const uint32_t mf_at = mf_i * mf_stride;
    if (mf_step == MF_PREPARE) {
      MF_EACH_PART(mf, mf_x) mf_load(mf_x + mf_at + mf_part, MF_X(mf) + mf_part, mf_stride, mf_rows);
      if (mf->operation && !MF_IS_FURTHER(mf)) continue;  // A square has no y.
      MF_EACH_PART(mf, mf_y) mf_load(mf_y + mf_at + mf_part, MF_Y(mf) + mf_part, mf_stride, mf_rows);
      continue;
    }
    MF_EACH_PART(mf, mf_z) {
      mf_value mf_lanes[LANES];
      mf_unpack(mf_lanes, mf_z + mf_at + mf_part);
      for (int mf_lane = 0; mf_lane < LANES; mf_lane++) {
        limb_t *mf_answer = MF_Z(mf)[mf_rows[mf_lane] * mf_stride + mf_part];
        if (!mf_is_right(mf_lanes[mf_lane], mf_answer) && mf_report(mf, MF_WRONG_RESULT, mf_rows[mf_lane])) {
          __builtin_memcpy(mf_answer, mf_lanes[mf_lane], sizeof(mf_value));  // For the counterexample.
        }
      }
    }
  }
}
