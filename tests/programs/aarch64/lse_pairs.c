// casp takes its operands in pairs of registers that start at an even one.
// FLAGS: -march=armv8.1-a
#include "../pressure.h"

typedef unsigned __int128 Wide;

static Wide cell;

#define PAIR(n) ((Wide)integer##n << 64 | n)
#define EXCHANGE(n)                                                                                \
  Wide old##n = __sync_val_compare_and_swap(&cell, previous, PAIR(n));                             \
  previous = PAIR(n);
#define CHECK_OLD(n) CHECK(old##n == (n ? (Wide)INTEGER(n - 1) << 64 | (n - 1) : 0));

int main(void) {
  HOLD();
  Wide previous = 0;
  EACH_OF_16(EXCHANGE)
  trample();
  EACH_OF_16(CHECK_OLD)
  RELEASE();
  return finish();
}
