// Kernels for the GPUs with matrix instructions. Their accumulators go through phis.

#include "common.h"

#define MATRIX_PRODUCT(name, type, instruction, rows, columns, attributes)                         \
  kernel attributes void name(global const float *a, global const float *b, global type *c,       \
                              int depth) {                                                         \
    type sums[rows][columns];                                                                      \
    UNROLLED(i, rows) UNROLLED(j, columns) sums[i][j] = 0;                                         \
    for (int k = 0; k < depth; k++) {                                                              \
      float row[rows], column[columns];                                                            \
      UNROLLED(i, rows) row[i] = a[(k * rows + i) * 256 + LOCAL_ID];                               \
      UNROLLED(j, columns) column[j] = b[(k * columns + j) * 256 + LOCAL_ID];                      \
      UNROLLED(i, rows) UNROLLED(j, columns) sums[i][j] =                                          \
          __builtin_amdgcn_mfma_##instruction(row[i], column[j], sums[i][j], 0, 0, 0);             \
    }                                                                                              \
    UNROLLED(i, rows) UNROLLED(j, columns) c[(i * columns + j) * 4096 + GLOBAL_ID] = sums[i][j];   \
  }

MATRIX_PRODUCT(matrix_4_wide, float4, f32_16x16x4f32, 4, 4, )
MATRIX_PRODUCT(matrix_16_wide, float16, f32_32x32x2f32, 2, 2, )
MATRIX_PRODUCT(matrix_32_wide, float32, f32_32x32x1f32, 2, 2, )
MATRIX_PRODUCT(matrix_that_fills_a_file, float16, f32_32x32x2f32, 4, 4, )
MATRIX_PRODUCT(matrix_that_spills, float16, f32_32x32x2f32, 3, 3, AT_MOST_VGPRS(64))

kernel void matrix_with_bias(global const float *a, global float16 *c, int depth, float scale) {
  float16 sum = c[GLOBAL_ID], other = scale;
  for (int k = 0; k < depth; k++) {
    float x = a[k * 256 + LOCAL_ID], y = a[k];
    sum = __builtin_amdgcn_mfma_f32_16x16x1f32(x, y, sum, 0, 0, 0);
    if (k & 1)
      other = __builtin_amdgcn_mfma_f32_16x16x1f32(y, x, other, 0, 0, 0);
  }
  c[GLOBAL_ID] = sum * scale + other;
}

kernel void matrix_chain(global const float4 *a, global float4 *c, int depth, int passes) {
  float4 total = 0;
  for (int pass = 0; pass < passes; pass++) {
    float4 scores = 0;
    for (int k = 0; k < depth; k++) {
      float4 x = a[k * 256 + LOCAL_ID];
      scores = __builtin_amdgcn_mfma_f32_16x16x4f32(x.x, x.y, scores, 0, 0, 0);
      scores = __builtin_amdgcn_mfma_f32_16x16x4f32(x.z, x.w, scores, 0, 0, 0);
    }
    UNROLLED(i, 4) total = __builtin_amdgcn_mfma_f32_16x16x4f32(scores[i], a[pass][i], total, 0, 0, 0);
  }
  c[GLOBAL_ID] = total;
}
