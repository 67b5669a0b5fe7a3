// Stock clang compiles these too.
#include "tiles.h"

KERNEL(int8_product) {
  ZEROED(c, 16, 64);
  for (int i = 0; i < d->count; i++) {
    LOADED(a, 16, 32, d->in[i]);
    LOADED(b, 8, 64, d->in[i + 8]);
    __tile_dpbssd(&c, a, b);
  }
  __tile_stored(d->out[0], 64, c);
}

KERNEL(bf16_product) {
  ZEROED(c, 8, 32);
  LOADED(a, 8, 64, d->halves[0]);
  LOADED(b, 16, 32, d->halves[1]);
  __tile_dpbf16ps(&c, a, b);
  __tile_stored(d->out[0], 64, c);
}

static __attribute__((noinline)) void product(Data *d, short m, short n, short k, short depth) {
  LOADED(a, m, k, d->in[0]);
  LOADED(b, depth, n, d->in[1]);
  LOADED(c, m, n, d->in[2]);
  __tile_dpbusd(&c, a, b);
  __tile_stored(d->out[0], 64, c);
}

KERNEL(shapes_in_arguments) { product(d, d->m, d->n, d->k, d->k / 4); }

#define TEN(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9)
#define START(i) LOADED(c##i, 16, 64, d->in[i]);
#define ADD(i) __tile_dpbssd(&c##i, a, b);
#define FINISH(i) __tile_stored(d->out[i], 64, c##i);

KERNEL(ten_accumulators) {
  TEN(START)
  for (int i = 0; i < d->count; i++) {
    LOADED(a, 16, 64, d->in[i]);
    LOADED(b, 16, 64, d->in[i + 8]);
    TEN(ADD)
  }
  TEN(FINISH)
}

KERNEL(call_between_uses) {
  LOADED(a, 16, 64, d->in[0]);
  LOADED(b, 16, 64, d->in[1]);
  ZEROED(c, 16, 64);
  __tile_dpbssd(&c, a, b);
  d->flag = callee(d->flag);
  __tile_dpbssd(&c, b, a);
  __tile_stored(d->out[d->flag], 64, c);
}

KERNEL(rare_call_in_a_loop) {
  ZEROED(c, 16, 64);
  LOADED(b, 16, 64, d->in[9]);
  for (int i = 0; i < d->count; i++) {
    LOADED(a, 16, 64, d->in[i]);
    __tile_dpbssd(&c, a, b);
    if (__builtin_expect(i == 3, 0))
      callee(i);
  }
  __tile_stored(d->out[0], 64, c);
}

KERNEL(copy_in_an_unrolled_loop) {
  LOADED(a, 16, 64, d->in[0]);
  LOADED(b, 16, 64, d->in[1]);
  LOADED(start, 16, 64, d->in[2]);
#pragma clang loop unroll_count(2)
  for (int i = 0; i < d->count; i++) {
    __tile1024i c = start;
    __tile_dpbssd(&c, a, b);
    __tile_stored(d->out[i], 64, c);
    __tile_loadd(&a, d->in[i + 3], 64);
  }
}

KERNEL(zeros_across_a_call) {
  ZEROED(zeros, 16, 64);
  __tile_stored(d->out[0], 64, zeros);
  callee(0);
  __tile_stored(d->out[1], 64, zeros);
}

KERNEL(loop_after_a_call) {
  LOADED(t, 16, 64, d->in[0]);
  callee(0);
#pragma nounroll
  for (int i = 0; i < d->count; i++)
    __tile_loadd(&t, d->in[i], 64);
  __tile_stored(d->out[0], 64, t);
}

KERNEL(early_exit) {
  if (d->flag & 1)
    callee(0);
  if (d->flag & 2)
    return;
  LOADED(a, 4, 16, d->in[0]);
  __tile_stored(d->out[0], 64, a);
}
