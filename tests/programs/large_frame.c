// Offsets beyond AArch64's immediates, so that reaching a slot needs a scavenged register.
#include "pressure.h"

enum { WORDS = 40000 };

NOINLINE void fill(uint64_t *words, uint64_t first) {
  for (int index = 0; index < WORDS; index++)
    words[index] = first + index;
}

int main(void) {
  uint64_t low[WORDS], high[WORDS];
  HOLD();
  fill(low, 1);
  fill(high, 1000000);
  for (uint64_t index = opaque(0); index < WORDS; index += 9973) {
    STIR();
    CHECK(low[index] == index + 1 && high[WORDS - 1 - index] == 1000000 + WORDS - 1 - index);
    ((volatile uint64_t *)high)[WORDS - 2] = integer7;
  }
  trample();
  CHECK(high[WORDS - 2] == INTEGER(7) * shares);
  RELEASE();
  return finish();
}
