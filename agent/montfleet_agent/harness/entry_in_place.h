// How a chain replaces an operand with its result. MF_INTO is where the call writes, and MF_TAKE follows the call.

#if MF_WORKS_IN_PLACE
#define MF_START_CHAIN(width) (void)0
#define MF_INTO(operand) operand
#define MF_TAKE(operand) (void)0
#define MF_END_CHAIN() (void)0
#else
// z may not be x. So the result goes to a spare place, and the pointers change round: no call pays for a copy.
#define MF_START_CHAIN(width) \
  element_t mf_room[width], mf_last_x[width], *mf_spare = mf_room, *mf_x_home = mf_x, *mf_y_home = mf_y
#define MF_INTO(operand) mf_spare
#define MF_TAKE(operand) mf_exchange(&operand, &mf_spare)
#define MF_END_CHAIN()                                                                                   \
  __builtin_memcpy(mf_last_x, mf_x, sizeof mf_room), __builtin_memmove(mf_y_home, mf_y, sizeof mf_room), \
      __builtin_memcpy(mf_x_home, mf_last_x, sizeof mf_room), (void)mf_spare

static inline __attribute__((always_inline)) void mf_exchange(element_t **mf_one, element_t **mf_other) {
  element_t *mf_first = *mf_one;
  *mf_one = *mf_other, *mf_other = mf_first;
}
#endif
