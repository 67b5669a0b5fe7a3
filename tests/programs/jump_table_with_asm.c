// Inline assembly hides the size of blocks, which decides how wide AArch64's table entries are.
#include "pressure.h"

#define CASE(n)                                                                                    \
  case n:                                                                                          \
    __asm__ volatile(".rept 40\n nop\n .endr" : "+r"(integer##n));                                 \
    CHECK(integer##n == INTEGER(n) * shares);                                                      \
    visited |= 1u << n;                                                                            \
    break;

int main(void) {
  HOLD();
  uint32_t visited = 0;
  for (uint64_t step = 0; step < opaque(17); step++) {
    switch (opaque(step * 5 % 17)) {
      EACH_OF_16(CASE)
    default:
      trample();
    }
    STIR();
  }
  CHECK(visited == 0xffff);
  RELEASE();
  return finish();
}
