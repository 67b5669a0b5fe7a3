// ld2, ld3, ld4 and tbl use runs of adjacent registers, whose members live and die separately.
#include <arm_neon.h>

#include "../pressure.h"

static uint32_t input[8][16], output[8][16];

#define LOAD(n)                                                                                    \
  uint32x4x4_t four##n = vld4q_u32(input[n]);                                                      \
  uint32x4x3_t three##n = vld3q_u32(input[n]);                                                     \
  uint32x2x2_t two##n = vld2_u32(input[n]);
#define UPDATE(n)                                                                                  \
  four##n.val[1] = vaddq_u32(four##n.val[1], three##n.val[2]);                                     \
  two##n = vld2_lane_u32(&input[n][round], two##n, 1);
#define STORE(n)                                                                                   \
  vst4q_u32(output[n], four##n);                                                                   \
  CHECK(vget_lane_u32(two##n.val[0], 0) == 100 * n);                                               \
  CHECK(vget_lane_u32(two##n.val[1], 1) == 100 * n + 2);                                           \
  CHECK(first_word_of_last(three##n) == 100 * n + 2);

static inline uint32_t first_word_of_last(uint32x4x3_t words) {
  uint8x16x3_t table = {{vreinterpretq_u8_u32(words.val[0]), vreinterpretq_u8_u32(words.val[1]),
                         vreinterpretq_u8_u32(words.val[2])}};
  uint8x16_t indexes = vreinterpretq_u8_u32(vdupq_n_u32(opaque(0x23222120)));
  return vgetq_lane_u32(vreinterpretq_u32_u8(vqtbl3q_u8(table, indexes)), 0);
}

int main(void) {
  for (int row = 0; row < 8; row++)
    for (int column = 0; column < 16; column++)
      input[row][column] = opaque(100 * row + column);
  EACH_OF_8(LOAD)
  for (uint64_t round = opaque(3); round; round--) {
    EACH_OF_8(UPDATE)
    if (round == 2)
      trample();
  }
  EACH_OF_8(STORE)
  for (int row = 0; row < 8; row++)
    for (int column = 0; column < 16; column++) {
      uint32_t added = column % 4 == 1 ? 3 * input[row][column / 4 * 3 + 2] : 0;
      CHECK(output[row][column] == input[row][column] + added);
    }
  return finish();
}
