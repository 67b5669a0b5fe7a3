// Kernels for every GPU.

#include "common.h"

kernel void stencil_5_point(global const float *in, global float *out, int width, int rows) {
  int x = GLOBAL_ID;
  float above = in[x], here = in[x + width];
  for (int y = 1; y < rows - 1; y++) {
    global const float *row = in + y * width + x;
    float below = row[width];
    out[y * width + x] = 0.2f * (above + here + below + row[-1] + row[1]);
    above = here, here = below;
  }
}

kernel void stencil_27_point(global const double *in, global double *out, constant double *weights,
                             int width, int plane, int depth) {
  int at = GLOBAL_ID + width + 1;
  double window[3][9];
  UNROLLED(z, 2) UNROLLED(n, 9) window[z + 1][n] = in[z * plane + at + (n / 3 - 1) * width + n % 3];
  for (int z = 1; z < depth - 1; z++) {
    double sum = 0;
    UNROLLED(n, 9) {
      window[0][n] = window[1][n], window[1][n] = window[2][n];
      window[2][n] = in[(z + 1) * plane + at + (n / 3 - 1) * width + n % 3];
      UNROLLED(k, 3) sum += weights[9 * k + n] * window[k][n];
    }
    out[z * plane + at] = sum;
  }
}

kernel void reduction_in_local_memory(global const float *in, global float *out, int count) {
  local float partial[256];
  float sum = 0;
  for (int at = GLOBAL_ID; at < count; at += 4096)
    sum += in[at];
  partial[LOCAL_ID] = sum;
  for (int step = 128; step; step /= 2) {
    BARRIER();
    if (LOCAL_ID < step)
      partial[LOCAL_ID] += partial[LOCAL_ID + step];
  }
  if (!LOCAL_ID)
    out[__builtin_amdgcn_workgroup_id_x()] = partial[0];
}

// LLVM sums such an atomic's operands across the wave first.
kernel void reduction_by_atomics(global const int *in, global int *total, global int *ranks) {
  int value = in[GLOBAL_ID];
  if (value > 0)
    ranks[GLOBAL_ID] = __sync_fetch_and_add(total, value);
}

#define TILED_PRODUCT(name, size, attributes)                                                      \
  kernel attributes void name(global const float *a, global const float *b, global float *c,      \
                              int depth) {                                                         \
    float sums[size][size] = {{0}};                                                                \
    for (int k = 0; k < depth; k++) {                                                              \
      float row[size], column[size];                                                               \
      UNROLLED(i, size) row[i] = a[(k * 256 + LOCAL_ID) * size + i];                               \
      UNROLLED(j, size) column[j] = b[(k * 256 + LOCAL_ID) * size + j];                            \
      UNROLLED(i, size) UNROLLED(j, size) sums[i][j] += row[i] * column[j];                        \
    }                                                                                              \
    UNROLLED(i, size) UNROLLED(j, size) c[(GLOBAL_ID * size + i) * size + j] = sums[i][j];         \
  }

TILED_PRODUCT(product_4_by_4, 4, )
TILED_PRODUCT(product_8_by_8, 8, )
TILED_PRODUCT(product_that_spills, 8, AT_MOST_VGPRS(48))

kernel void mandelbrot(global int *out, double left, double top, double step, int limit) {
  double cr = left + step * LOCAL_ID, ci = top + step * __builtin_amdgcn_workgroup_id_x();
  double r = 0, i = 0;
  int n = 0;
  for (; n < limit && r * r + i * i < 4; n++) {
    double next = r * r - i * i + cr;
    i = 2 * r * i + ci, r = next;
  }
  out[GLOBAL_ID] = n;
}

kernel void tree_walk(global const int4 *nodes, global const int *keys, global long *out) {
  int stack[16], depth = 0, node = 0, key = keys[GLOBAL_ID];
  long found = 0;
  for (;;) {
    int4 here = nodes[node];
    if (here.x <= key && key <= here.y) {
      if (here.z < 0)
        found += (long)here.w * key;
      else {
        stack[depth++ & 15] = here.w, node = here.z;
        continue;
      }
    }
    if (!depth)
      break;
    node = stack[--depth & 15];
  }
  out[GLOBAL_ID] = found;
}

kernel AT_MOST_VGPRS(32) void divergent_spills(global float4 *data, global const int *trips) {
  float4 state[10];
  UNROLLED(i, 10) state[i] = data[i * 4096 + GLOBAL_ID];
  for (int n = trips[GLOBAL_ID]; n > 0; n--) {
    if (trips[n] & 1) {
      UNROLLED(i, 5) state[i] = state[i] * state[i + 5] + data[n + i];
    } else {
      for (int k = trips[n + GLOBAL_ID]; k < n; k++)
        UNROLLED(i, 3) state[i + 7] += state[i].wzyx * data[k];
      if (state[9].x > state[4].y)
        break;
    }
  }
  UNROLLED(i, 10) data[i * 4096 + GLOBAL_ID] = state[i];
}

kernel void many_uniforms(global uint *restrict out, constant uint *seeds, int rounds) {
  uint state[120];
  UNROLLED(i, 120) state[i] = seeds[i];
  for (int n = 0; n < rounds; n++)
    UNROLLED(i, 120) state[i] += state[(i + 7) % 120] ^ state[(i + 31) % 120] >> 3;
  UNROLLED(i, 120) out[i * 256 + LOCAL_ID] = state[i];
}

kernel AT_MOST_SGPRS(32) void masks_that_spill(global int *data, constant int *limits) {
  int value = data[GLOBAL_ID], limit[20];
  UNROLLED(i, 20) limit[i] = limits[i];
  while (value < limit[19]) {
    UNROLLED(i, 6) if (data[value + i] > limit[i]) {
      if (data[value - i] < limit[i + 6])
        data[value] = limit[i + 12];
      else
        value += data[limit[i + 13]];
    }
    value++;
  }
  data[GLOBAL_ID] = value;
}

kernel void indexed_vector(global float32 *data, global const int *places, int count) {
  float32 vector = data[GLOBAL_ID];
  for (int n = 0; n < count; n++)
    vector[places[n + GLOBAL_ID] & 31] += vector[n & 31];
  data[GLOBAL_ID] = vector;
}

__attribute__((noinline)) float4 blend(float4 a, float4 b, global const float *weights, int n) {
  for (int i = 0; i < n; i++)
    a = a * weights[i] + b.yzwx;
  return a;
}

__attribute__((noinline)) float4 blend_twice(float4 a, global float4 *data, int n) {
  float4 kept[6];
  UNROLLED(i, 6) kept[i] = data[n + i];
  a = blend(a, kept[0], (global float *)data, n);
  if (a.x > 0)
    a += blend(kept[1], a, (global float *)data, n + 1);
  UNROLLED(i, 6) a = a * kept[i] + 1;
  return a;
}

kernel void calls_in_a_loop(global float4 *data, int count) {
  float4 sum = 0, scale = data[LOCAL_ID];
  for (int n = LOCAL_ID; n < count; n += 7)
    sum += scale * blend_twice(sum, data, n);
  data[GLOBAL_ID] = sum;
}

float elsewhere(float, int);

kernel void external_call(global float *data, int count) {
  float kept[48];
  UNROLLED(i, 48) kept[i] = data[i * 256 + LOCAL_ID];
  float sum = 0;
  for (int n = 0; n < count; n++)
    if (kept[0] > sum) {
      sum = elsewhere(sum, n);
      UNROLLED(i, 48) sum = sum * kept[i] + 1;
    }
  data[GLOBAL_ID] = sum;
}
