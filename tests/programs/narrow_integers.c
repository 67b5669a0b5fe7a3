// Bytes, halves and words of the same registers, and operations that want particular registers.
#include "pressure.h"

#define LOAD(n)                                                                                    \
  uint8_t byte##n = integers[n];                                                                   \
  int16_t half##n = integers[n];                                                                   \
  uint32_t word##n = integers[n];
#define STEP(byte, half, word)                                                                     \
  byte = byte / divisor + (uint8_t)(half >> 8), half = half % divisor * 300 + byte,                \
  word = (word << (byte & 31)) ^ (uint32_t)((unsigned __int128)INTEGER(1) * word >> 64) ^ half;
#define STEP_HELD(n) STEP(byte##n, half##n, word##n)
#define CHECK_HELD(n) check(n, byte##n, half##n, word##n);

enum { ROUNDS = 5 };

// The same steps on one set of values, which needs no spill.
NOINLINE void check(int index, uint8_t byte, int16_t half, uint32_t word) {
  uint8_t right_byte = integers[index];
  int16_t right_half = integers[index];
  uint32_t right_word = integers[index];
  for (uint8_t divisor = opaque(ROUNDS); divisor; divisor--)
    STEP(right_byte, right_half, right_word)
  CHECK(byte == right_byte && half == right_half && word == right_word);
  note(word);
}

int main(void) {
  EACH_OF_16(LOAD)
  for (uint8_t divisor = opaque(ROUNDS); divisor; divisor--) {
    EACH_OF_16(STEP_HELD)
  }
  EACH_OF_16(CHECK_HELD)
  return finish();
}
