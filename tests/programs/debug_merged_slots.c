// Variables and spills of disjoint scopes share stack slots, while debug info names them all.
// FLAGS: -g
#include "pressure.h"

NOINLINE void count_from(uint64_t *words, int count, uint64_t first) {
  for (int index = 0; index < count; index++)
    words[index] = first + index;
}

int main(void) {
  uint64_t carried = opaque(3);
  {
    uint64_t first[40];
    HOLD();
    count_from(first, 40, carried);
    for (uint64_t round = opaque(3); round; round--)
      STIR();
    carried = first[39];
    RELEASE();
  }
  {
    uint64_t second[50];
    HOLD();
    count_from(second, 50, carried);
    if (second[0] % 2 == 0)
      STIR();
    carried = second[49];
    RELEASE();
  }
  CHECK(carried == 3 + 39 + 49);
  return finish();
}
