// x86-64 keeps no vector register across a call. AArch64 keeps only the low halves of eight.
#include "pressure.h"

typedef double Pair __attribute__((vector_size(16)));

#define LOAD(n)                                                                                    \
  float single##n = reals[n];                                                                      \
  Pair pair##n = {reals[n], -reals[n]};
#define DOUBLE(n) single##n *= factor, pair##n *= factor;
#define CHECK_DOUBLED(n)                                                                           \
  CHECK(single##n == 8 * REAL(n) && pair##n[0] == 8 * REAL(n) && pair##n[1] == -8 * REAL(n));

// So that the callee overwrites the high halves too.
NOINLINE float two(void) {
  EACH_OF_32(LOAD)
  float factor = opaque(8);
  EACH_OF_32(DOUBLE)
  EACH_OF_32(CHECK_DOUBLED)
  return factor / 4;
}

int main(void) {
  EACH_OF_16(LOAD)
  for (uint64_t round = opaque(3); round; round--) {
    float factor = two();
    EACH_OF_16(DOUBLE)
  }
  EACH_OF_16(CHECK_DOUBLED)
  return finish();
}
