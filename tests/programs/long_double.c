// On x86-64 these live on the x87 stack; on AArch64 each operation is a library call.
#include "pressure.h"

#define LOAD(n) long double wide##n = reals[n];
#define GROW(n) wide##n = wide##n * 2 + reals[n];
#define CHECK_GROWN(n) CHECK(wide##n == 15 * REAL(n));

NOINLINE long double halve(long double value) {
  trample();
  return value / 2;
}

int main(void) {
  HOLD();
  EACH_OF_16(LOAD)
  // Lost if a spill rounds to a double.
  long double precise = 1 + 0x1p-62L * opaque(1);
  for (uint64_t round = opaque(3); round; round--) {
    EACH_OF_16(GROW)
    precise = halve(precise);
  }
  EACH_OF_16(CHECK_GROWN)
  CHECK(precise * 8 - 1 == 0x1p-62L);
  RELEASE();
  return finish();
}
