// Runs of adjacent scalable registers, destructive instructions and predicates, all of which spill.
// FLAGS: -march=armv8.2-a+sve
#include <arm_sve.h>

#include "../pressure.h"

#define MOST_LANES 64
static uint32_t input[8][4 * MOST_LANES], output[8][4 * MOST_LANES];

#define LOAD(n)                                                                                    \
  svuint32x4_t four##n = svld4(all, input[n]);                                                     \
  svuint32x3_t three##n = svld3(all, input[n]);                                                    \
  svbool_t low##n = svwhilelt_b32_u64(0, opaque(n % 4 + 1));                                       \
  svbool_t odd##n = svcmpne(all, svand_x(all, svget3(three##n, 0), 1), 0);
#define UPDATE(n)                                                                                  \
  four##n = svset4(four##n, 1, svmla_x(all, svget4(four##n, 1), svget3(three##n, 2), 3));          \
  four##n = svset4(four##n, 2, svadd_m(low##n, svget4(four##n, 2), 5));                            \
  four##n = svset4(four##n, 3, svadd_z(odd##n, svget4(four##n, 3), svget3(three##n, 1)));
#define STORE(n) svst4(all, output[n], four##n);

int main(void) {
  svbool_t all = svptrue_b32();
  for (int row = 0; row < 8; row++)
    for (int column = 0; column < 4 * MOST_LANES; column++)
      input[row][column] = opaque(1001 * row + column);
  EACH_OF_8(LOAD)
  for (uint64_t round = opaque(3); round; round--) {
    EACH_OF_8(UPDATE)
    if (round == 2)
      trample();
  }
  EACH_OF_8(STORE)
  for (uint64_t row = 0; row < 8; row++)
    for (uint64_t lane = 0; lane < opaque(svcntw()); lane++) {
      const uint32_t *four = &input[row][4 * lane], *three = &input[row][3 * lane];
      const uint32_t *result = &output[row][4 * lane];
      CHECK(result[0] == four[0]);
      CHECK(result[1] == four[1] + 9 * three[2]);
      CHECK(result[2] == four[2] + (lane <= row % 4 ? 15 : 0));
      CHECK(result[3] == (three[0] & 1 ? four[3] + 3 * three[1] : 0));
    }
  note(svcntb());
  return finish();
}
