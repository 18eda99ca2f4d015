// The gate's half of entry.c: one call for every row, while watching the memory around each call.

// Junk that differs from call to call, so that neither reading z nor writing a constant goes unseen.
static void mf_poison(element_t *mf_from, uint32_t mf_elements, uint32_t mf_salt) {
  __builtin_memset(mf_from, (uint8_t)(mf_salt * 37 + 0xa5), mf_elements * sizeof(element_t));
}

static int mf_differs(const element_t *mf_left, const element_t *mf_right, uint32_t mf_elements) {
  return __builtin_memcmp(mf_left, mf_right, mf_elements * sizeof(element_t)) != 0;
}

// Lanes past the last row are filled from the first ones.
static void mf_load_rows(element_t *mf_element, const mf_value *mf_from, uint32_t mf_stride, uint32_t mf_row,
                         uint32_t mf_end) {
  uint32_t mf_rows[LANES];
  for (uint32_t mf_i = 0; mf_i < LANES; mf_i++) mf_rows[mf_i] = (mf_row + mf_i) % mf_end;
  mf_load(mf_element, mf_from, mf_stride, mf_rows);
}

static void mf_store_rows(mf_value *mf_to, uint32_t mf_stride, const element_t *mf_element, uint32_t mf_row,
                          uint32_t mf_end) {
  mf_value mf_lanes[LANES];
  mf_unpack(mf_lanes, mf_element);
  for (uint32_t mf_i = 0; mf_i < LANES && mf_row + mf_i < mf_end; mf_i++) {
    __builtin_memcpy(mf_to[(mf_row + mf_i) * mf_stride], mf_lanes[mf_i], sizeof(mf_value));
  }
}

// One call, on `length` elements from `row` on. The window is: guard, x, guard, y, guard, z, guard.
// Only a batch of products has a length other than one, and only a further operation has several parts.
static void mf_apply_once(struct mf_block *mf, element_t *mf_window, uint32_t mf_row, uint32_t mf_length) {
  const uint32_t mf_xs = mf_length * MF_WIDTH(mf, mf_x), mf_ys = mf_length * MF_WIDTH(mf, mf_y);
  const uint32_t mf_zs = mf_length * MF_WIDTH(mf, mf_z), mf_stride = MF_WIDTH(mf, mf_widest);
  const uint32_t mf_span = mf_xs + mf_ys + mf_zs + 4, mf_how = mf->aliasing;
  element_t *mf_x = mf_window + 1, *mf_y = mf_x + mf_xs + 1, *mf_z = mf_y + mf_ys + 1;
  element_t *mf_before = mf_window + mf_span;

  mf_poison(mf_window, mf_span, mf_row / LANES);
  MF_ROLLED for (uint32_t mf_i = 0; mf_i < mf_length; mf_i++) {
    const uint32_t mf_first = mf_row + mf_i * LANES;
    MF_EACH_PART(mf, mf_x) mf_load_rows(mf_x + mf_i + mf_part, MF_X(mf) + mf_part, mf_stride, mf_first, mf->rows);
    MF_EACH_PART(mf, mf_y) mf_load_rows(mf_y + mf_i + mf_part, MF_Y(mf) + mf_part, mf_stride, mf_first, mf->rows);
  }
  if (mf_how == MF_Y_IS_X || mf_how == MF_ALL_ALIASED) mf_y = mf_x;
  if (mf_how == MF_Z_IS_X || mf_how == MF_ALL_ALIASED) mf_z = mf_x;
  if (mf_how == MF_Z_IS_Y) mf_z = mf_y;
  __builtin_memcpy(mf_before, mf_window, mf_span * sizeof(element_t));

  // The compiler sees the kernel's code. It must not conclude from `const` or `restrict` that nothing changed.
  __asm__ volatile("" : "+r"(mf_z), "+r"(mf_x), "+r"(mf_y) : : "memory");
  if (mf->kind == MF_APPLY_BATCH || MF_IS_FURTHER(mf)) {
    mf_any_batch(mf, mf_z, mf_x, mf_y, mf_length);
  } else if (mf->operation) {
    MF_SQR(mf_z, mf_x);
  } else {
    MF_MUL(mf_z, mf_x, mf_y);
  }
  __asm__ volatile("" : : : "memory");

  MF_ROLLED for (uint32_t mf_i = 0; mf_i < mf_length; mf_i++) {
    const uint32_t mf_first = mf_row + mf_i * LANES;
    MF_EACH_PART(mf, mf_z) mf_store_rows(MF_Z(mf) + mf_part, mf_stride, mf_z + mf_i + mf_part, mf_first, mf->rows);
  }
  __builtin_memcpy(mf_before + (mf_z - mf_window), mf_z, mf_zs * sizeof(element_t));
  if (mf_differs(mf_before, mf_window, mf_span)) {
    const int mf_in_operand = mf_differs(mf_before + (mf_x - mf_window), mf_x, mf_xs) ||
                              mf_differs(mf_before + (mf_y - mf_window), mf_y, mf_ys);
    mf_report(mf, mf_in_operand ? MF_OPERAND_CHANGED : MF_STRAY_WRITE, mf_row);
  }
}

// Each short length in turn, then a long one: 33, 65, 129 or 257, for kernels that work in chunks.
static uint32_t mf_batch_length(uint32_t mf_call) {
  const uint32_t mf_period = MF_LONGEST_GATE_BATCH + 2, mf_room = MF_BATCH_ROOM / 2;
  const uint32_t mf_short = mf_call % mf_period, mf_long = (32u << mf_call / mf_period % 4) + 1;
  const uint32_t mf_length = mf_short <= MF_LONGEST_GATE_BATCH ? mf_short : mf_long;
  return mf_length < mf_room ? mf_length : mf_room;
}

MF_CALLED static void mf_apply(struct mf_block *mf, char *mf_workspace) {
  // Faults are remembered by the hash of this code, and one that came of an overlap says nothing once that is
  // forbidden.
  __asm__ volatile("" : : "r"(MF_OVERLAP));
  for (uint32_t mf_row = 0, mf_call = 0; mf_row < mf->rows; mf_call++) {
    const uint32_t mf_length = mf->kind == MF_APPLY_BATCH ? mf_batch_length(mf_call) : 1;
    // A caller owes a kernel no more alignment than its type has.
    mf_apply_once(mf, (element_t *)(mf_workspace + mf_call % 4 * _Alignof(element_t)), mf_row, mf_length);
    mf_row += mf_length * LANES;
  }
}
