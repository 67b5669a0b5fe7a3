// The protector's layout puts arrays next to the canary, above all spill slots.
// FLAGS: -fstack-protector-strong
#include <string.h>

#include "pressure.h"

NOINLINE void fill(void *bytes, int value, size_t size) { memset(bytes, value, size); }

NOINLINE void protected(void) {
  uint64_t scalar;
  char large[200];
  uint64_t other_scalar;
  char small[4];
  HOLD();
  fill(&scalar, 1, sizeof scalar);
  fill(large, 2, sizeof large);
  fill(&other_scalar, 3, sizeof other_scalar);
  fill(small, 4, sizeof small);
  STIR();
  trample();
  CHECK(large[199] == 2 && small[3] == 4 && (char)scalar == 1 && (char)other_scalar == 3);
  CHECK(opaque((uintptr_t)large) > opaque((uintptr_t)small));
  CHECK(opaque((uintptr_t)small) > opaque((uintptr_t)&scalar));
  CHECK(opaque((uintptr_t)small) > opaque((uintptr_t)&other_scalar));
  RELEASE();
}

int main(void) {
  protected();
  return finish();
}
