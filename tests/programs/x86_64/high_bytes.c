// Only four registers have a high byte, and no instruction with a REX prefix can name one.
#include "../pressure.h"

static volatile uint8_t bytes[16];

#define STORE_HIGH(n) bytes[n] = integer##n >> 8;
#define SWAP_BYTES(n)                                                                              \
  uint16_t swapped##n = integer##n;                                                                \
  __asm__ volatile("xchgb %h0, %b0" : "+Q"(swapped##n));
#define REMAINDER(n) uint8_t remainder##n = (uint8_t)integer##n % divisor;
#define CHECK_ALL(n)                                                                               \
  CHECK(bytes[n] == (uint8_t)(INTEGER(n) >> 8));                                                   \
  CHECK(swapped##n == __builtin_bswap16((uint16_t)INTEGER(n)));                                    \
  CHECK(remainder##n == (uint8_t)INTEGER(n) % 7);

int main(void) {
  HOLD();
  uint8_t divisor = opaque(7);
  EACH_OF_16(STORE_HIGH)
  EACH_OF_16(REMAINDER)
  EACH_OF_16(SWAP_BYTES)
  STIR();
  EACH_OF_16(CHECK_ALL)
  RELEASE();
  return finish();
}
