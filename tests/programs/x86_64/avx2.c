// 256-bit spills need an aligned frame, and a gather's result must differ from its inputs.
// FLAGS: -mavx2
// CPU: avx2
#include <immintrin.h>

#include "../pressure.h"

static int32_t successors[256];

#define LOAD(n) __m256i vector##n = _mm256_add_epi32(lanes, _mm256_set1_epi32(opaque(n)));
#define GATHER(n) vector##n = _mm256_i32gather_epi32(successors, vector##n, 4);
#define CHECK_ENDS(n)                                                                              \
  CHECK(_mm256_extract_epi32(vector##n, 0) == n + 9);                                              \
  CHECK(_mm256_extract_epi32(vector##n, 7) == n + 79);

int main(void) {
  for (int index = 0; index < 256; index++)
    successors[index] = index + opaque(3);
  const __m256i lanes = _mm256_setr_epi32(0, 10, 20, 30, 40, 50, 60, 70);
  EACH_OF_24(LOAD)
  for (uint64_t round = opaque(3); round; round--) {
    EACH_OF_24(GATHER)
    if (round == 2)
      trample();
  }
  EACH_OF_24(CHECK_ENDS)
  return finish();
}
