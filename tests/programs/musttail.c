// Guaranteed tail calls, direct and indirect, that permute register and stack arguments.
#include "pressure.h"

#define PARAMETERS                                                                                 \
  uint64_t rounds, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,         \
      uint64_t g, uint64_t h, uint64_t i

uint64_t rotate(PARAMETERS);
static uint64_t (*volatile indirect)(PARAMETERS) = rotate;

NOINLINE uint64_t count_down(PARAMETERS) {
  if (rounds == 0)
    return a | b << 4 | c << 8 | d << 12 | e << 16 | f << 20 | g << 24 | h << 28 | i << 32;
  uint64_t (*next)(PARAMETERS) = indirect;
  HOLD();
  STIR();
  RELEASE();
  __attribute__((musttail)) return next(rounds - 1, a, b, c, d, e, f, g, h, i);
}

NOINLINE uint64_t rotate(PARAMETERS) {
  trample();
  __attribute__((musttail)) return count_down(rounds, b, c, d, e, f, g, h, i, a);
}

int main(void) {
  CHECK(count_down(opaque(9 * 3000 + 2), 1, 2, 3, 4, 5, 6, 7, 8, 9) == 0x219876543);
  return finish();
}
