// aarch64_vector_pcs keeps all of q8 to q23 across a call; the usual convention, half of q8 to q15.
#include <arm_neon.h>

#include "../pressure.h"

#define LOAD(n) uint64x2_t pair##n = {integers[n], ~integers[n]};
#define ADD(n) pair##n += step;
#define CHECK_KEPT(n) CHECK(pair##n[0] == INTEGER(n) + total && pair##n[1] == ~INTEGER(n) + total);

__attribute__((aarch64_vector_pcs)) NOINLINE uint64x2_t twice(uint64x2_t step) {
  EACH_OF_32(LOAD)
  trample();
  EACH_OF_32(ADD)
  uint64_t total = step[0];
  EACH_OF_32(CHECK_KEPT)
  return step + step;
}

int main(void) {
  EACH_OF_32(LOAD)
  uint64x2_t step = vdupq_n_u64(opaque(1));
  for (uint64_t round = opaque(3); round; round--) {
    step = twice(step);
    EACH_OF_32(ADD)
  }
  uint64_t total = 2 + 4 + 8;
  EACH_OF_32(CHECK_KEPT)
  return finish();
}
