// Scalable vectors and predicates as arguments, and in spill slots whose size is not known.
// FLAGS: -march=armv8.2-a+sve
#include <arm_sve.h>

#include "../pressure.h"

#define LOAD(n)                                                                                    \
  svuint64_t vector##n = svindex_u64(integers[n], 1);                                              \
  svbool_t first##n = svwhilelt_b8_u64(0, opaque(n % 16 + 1));
#define PARAMETER(n) , svuint64_t vector##n
#define ARGUMENT(n) , vector##n
#define ADD(n) sum = svadd_u64_m(active, sum, vector##n);
#define CHECK_KEPT(n)                                                                              \
  CHECK(svlastb_u64(svptrue_b64(), vector##n) == INTEGER(n) + svcntd() - 1);                       \
  CHECK(svcntp_b8(svptrue_b8(), first##n) == n % 16 + 1);
#define PLUS_INTEGER(n) +INTEGER(n)

// Half of the vectors are passed in memory. The ordinary call makes this function save the
// scalable registers that its own caller expects to be kept.
NOINLINE svuint64_t add_all(svbool_t active EACH_OF_16(PARAMETER)) {
  svuint64_t sum = svdup_u64(0);
  trample();
  EACH_OF_16(ADD)
  return sum;
}

int main(void) {
  EACH_OF_32(LOAD)
  for (uint64_t round = opaque(2); round; round--) {
    svuint64_t sum = add_all(first0 EACH_OF_16(ARGUMENT));
    CHECK(svaddv_u64(svptrue_b64(), sum) == EACH_OF_16(PLUS_INTEGER));
  }
  EACH_OF_32(CHECK_KEPT)
  return finish();
}
