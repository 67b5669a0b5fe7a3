// A variable-length array beside an over-aligned variable. Neither the stack pointer nor the frame
// pointer then reaches the spill slots, so a third register is reserved for that.
#include "pressure.h"

static NOINLINE void mark(uint64_t *aligned, uint64_t *variable, uint64_t length) {
  CHECK(opaque((uintptr_t)aligned) % 128 == 0);
  *aligned = 11;
  for (uint64_t index = 0; index < length; index++)
    variable[index] = index;
}

#define NEED_BASE_POINTER(length)                                                                  \
  _Alignas(128) uint64_t aligned;                                                                  \
  uint64_t variable[length];                                                                       \
  mark(&aligned, variable, length)

#define CHECK_FRAME(length) CHECK(aligned == 11 && variable[length - 1] == length - 1)
