// Calls whose arguments do not fit in registers, so that spills happen while the stack moves.
#include "pressure.h"

typedef struct {
  uint64_t words[9];
} Block;

#define PARAMETERS(n) uint64_t a##n, double d##n,
#define ARGUMENTS(n) integer##n, real##n,
#define CHECK_PARAMETERS(n) CHECK(a##n == INTEGER(n) * times && d##n == REAL(n) * times);

NOINLINE uint64_t receive(EACH_OF_16(PARAMETERS) Block block, char times) {
  trample();
  EACH_OF_16(CHECK_PARAMETERS)
  return block.words[0] + block.words[8];
}

int main(void) {
  HOLD();
  for (uint64_t round = opaque(5); round; round--) {
    Block block = {{round, [8] = 100}};
    CHECK(receive(EACH_OF_16(ARGUMENTS) block, shares) == round + 100);
    STIR();
  }
  RELEASE();
  return finish();
}
