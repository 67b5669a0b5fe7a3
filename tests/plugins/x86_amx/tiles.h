// What a kernel is written in: clang's tile intrinsics, or with -DREFERENCE plain loops.
#include <stdint.h>

typedef struct {
  uint8_t in[16][1024], out[16][1024];
  uint16_t halves[2][512]; // small whole numbers as bf16, so that sums are exact
  short m, n, k;           // a shape: rows, column bytes, depth in bytes
  int count, flag;
} Data;

int callee(int value); // returns value + 1, and leaves the tile unit unconfigured

#ifndef REFERENCE
// The header's own guard: all of <immintrin.h> takes a second to parse.
#define __IMMINTRIN_H
typedef __SIZE_TYPE__ size_t;
#include <amxintrin.h>
#define KERNEL(name) void name(Data *d)
#else
#include <string.h>
#define KERNEL(name) void reference_##name(Data *d)

typedef struct {
  unsigned short row, col;
  union { uint8_t bytes[16][64]; uint32_t words[16][16]; float reals[16][16]; } tile;
} __tile1024i;

static void __tile_zero(__tile1024i *t) { memset(&t->tile, 0, 1024); }

static void __tile_loadd(__tile1024i *t, const void *from, long stride) {
  for (int row = 0; row < t->row; row++)
    memcpy(t->tile.bytes[row], (const char *)from + row * stride, t->col);
}

static void __tile_stored(void *to, long stride, __tile1024i t) {
  for (int row = 0; row < t.row; row++)
    memcpy((char *)to + row * stride, t.tile.bytes[row], t.col);
}

#define EACH_TERM(size)                                                                            \
  for (int m = 0; m < a.row; m++)                                                                  \
    for (int n = 0; n < b.col / 4; n++)                                                            \
      for (int k = 0; k < a.col; k += size)
#define LEFT a.tile.bytes[m][k]
#define RIGHT b.tile.bytes[k / 4][4 * n + k % 4]

static void __tile_dpbssd(__tile1024i *c, __tile1024i a, __tile1024i b) {
  EACH_TERM(1) c->tile.words[m][n] += (int8_t)LEFT * (int8_t)RIGHT;
}

static void __tile_dpbusd(__tile1024i *c, __tile1024i a, __tile1024i b) {
  EACH_TERM(1) c->tile.words[m][n] += LEFT * (int8_t)RIGHT;
}

static float real(const uint8_t *half) {
  union { uint32_t bits; float value; } wide = {(uint32_t)(half[0] | half[1] << 8) << 16};
  return wide.value;
}

static void __tile_dpbf16ps(__tile1024i *c, __tile1024i a, __tile1024i b) {
  EACH_TERM(2) c->tile.reals[m][n] += real(&LEFT) * real(&RIGHT);
}
#endif

#define LOADED(name, rows, bytes, from)                                                            \
  __tile1024i name = {rows, bytes};                                                                \
  __tile_loadd(&name, from, 64)
#define ZEROED(name, rows, bytes)                                                                  \
  __tile1024i name = {rows, bytes};                                                                \
  __tile_zero(&name)
