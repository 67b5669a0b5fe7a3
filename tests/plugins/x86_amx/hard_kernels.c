// Stock clang refuses or miscompiles some of these.
#include "tiles.h"

KERNEL(run_time_shapes) {
  short m = d->m, n = d->n, k = d->k;
  LOADED(a, m, k, d->in[0]);
  LOADED(b, k / 4, n, d->in[1]);
  LOADED(c, m, n, d->in[2]);
  __tile_dpbusd(&c, a, b);
  __tile_stored(d->out[0], 64, c);
}

KERNEL(run_time_shapes_in_a_loop) {
  short m = d->m, n = d->n, k = d->k;
  ZEROED(c, m, n);
  for (int i = 0; i < d->count; i++) {
    LOADED(a, m, k, d->in[i]);
    LOADED(b, k / 4, n, d->in[i + 8]);
    __tile_dpbssd(&c, a, b);
  }
  __tile_stored(d->out[0], 64, c);
}

KERNEL(shapes_by_branch) {
  __tile1024i t = {d->flag & 1 ? 8 : d->m, d->flag & 1 ? 32 : 64};
  if (d->flag & 1) {
    __tile_loadd(&t, d->in[0], 64);
    callee(0);
  } else {
    __tile_loadd(&t, d->in[1], 32);
  }
  __tile_stored(d->out[0], 64, t);
}

#define NINE(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9)
#define START(i) LOADED(t##i, i, 4 * i, d->in[i]);
#define FINISH(i) __tile_stored(d->out[i], 64, t##i);

KERNEL(nine_shapes) { NINE(START) NINE(FINISH) }

#define ADD(i) __tile_dpbssd(&t##i, a, b);
#define WHOLE(i) LOADED(t##i, 16, 64, d->in[i]);

KERNEL(nine_accumulators_beside_two_other_shapes) {
  NINE(WHOLE)
  for (int i = 0; i < d->count; i++) {
    LOADED(a, 16, 32, d->in[i]);
    LOADED(b, 8, 64, d->in[i + 8]);
    NINE(ADD)
  }
  NINE(FINISH)
}

KERNEL(late_shape) {
  LOADED(first, 16, 64, d->in[0]);
  __tile_stored(d->out[0], 64, first);
  LOADED(second, 1 + d->out[0][5] % 16, 64, d->in[1]);
  __tile_stored(d->out[1], 64, second);
  __tile_stored(d->out[2], 64, first);
}

KERNEL(shape_changes_in_a_loop) {
  LOADED(kept, 16, 64, d->in[9]);
  for (int i = 0; i < d->count; i++) {
    LOADED(a, i + 1, 64, d->in[i]);
    ZEROED(c, i + 1, 64);
    __tile_dpbssd(&c, a, kept);
    __tile_stored(d->out[i], 64, c);
  }
}

KERNEL(vector_enters_a_loop_whose_shape_changes) {
  __tile1024i carried = {1, 64};
  __builtin_memcpy(&carried.tile, d->in[9], 1024);
  for (int i = 0; i < d->count; i++) {
    __tile1024i t = {1 + d->in[0][i] % 16, 64, carried.tile};
    __tile_stored(d->out[i], 64, t);
    __builtin_memcpy(&carried.tile, d->in[i], 1024);
  }
}

KERNEL(bad_shape_that_is_never_used) {
  short rows = d->count * 8; // 40, 8, 0 and 24
  LOADED(first, 2, 8, d->in[0]);
  if (rows > 0 && rows <= 16) {
    LOADED(second, rows, 64, d->in[1]);
    __tile_stored(d->out[1], 64, second);
  }
  __tile_stored(d->out[0], 64, first);
}

KERNEL(read_in_a_smaller_shape) {
  LOADED(whole, 16, 64, d->in[0]);
  __tile1024i corner = {3, 8, whole.tile};
  __tile_stored(d->out[0], 64, corner);
  __tile_stored(d->out[1], 64, whole);
  short rows = d->m;
  if (d->flag & 1) // so the 8 may share its register with a run-time dimension
    rows = 8, __tile_stored(d->out[2], 64, corner);
  LOADED(other, rows, 64, d->in[1]);
  __tile_stored(d->out[3], 64, other);
}

KERNEL(call_with_run_time_shapes) {
  LOADED(t, d->m, d->n, d->in[0]);
  __tile_stored(d->out[callee(d->flag)], 64, t);
}

KERNEL(one_tile_three_times) {
  LOADED(t, 16, 64, d->in[0]);
  __tile_dpbssd(&t, t, t);
  __tile_stored(d->out[0], 64, t);
}

#define TWELVE(X) NINE(X) X(10) X(11) X(12)
#define READ(i) long v##i = ((volatile long *)d->in[5])[i];
#define WRITE(i) ((volatile long *)d->out[5])[i] = v##i;

KERNEL(no_free_register) {
  LOADED(t, 16, 64, d->in[0]);
  TWELVE(READ)
  __tile_dpbssd(&t, t, t);
  TWELVE(WRITE)
  __tile_stored(d->out[0], 64, t);
}

KERNEL(assembly_clobbers_all_tiles) {
  LOADED(t, 5, 20, d->in[0]);
#ifndef REFERENCE
#define WIPE(i) "tilezero %%tmm" #i "\n"
  __asm__ volatile(WIPE(0) WIPE(1) WIPE(2) WIPE(3) WIPE(4) WIPE(5) WIPE(6) WIPE(7)::
                       : "tmm0", "tmm1", "tmm2", "tmm3", "tmm4", "tmm5", "tmm6", "tmm7");
#endif
  __tile_stored(d->out[0], 64, t);
}

KERNEL(assembly_names_a_tile) {
  LOADED(t, 5, 20, d->in[0]);
#ifdef REFERENCE
  memcpy(d->out[2], d->in[2], 1024);
#else
  __asm__ volatile("tileloadd (%0,%1), %%tmm0" ::"r"(d->in[2]), "r"(64L) : "tmm0", "memory");
#endif
  LOADED(u, 5, 20, d->in[1]);
#ifndef REFERENCE
  __asm__ volatile("tilestored %%tmm0, (%0,%1)" ::"r"(d->out[2]), "r"(64L) : "memory");
#endif
  __tile_stored(d->out[0], 64, t);
  __tile_stored(d->out[1], 64, u);
}

KERNEL(assembly_releases_the_tiles) {
  LOADED(t, 5, 20, d->in[0]);
#ifndef REFERENCE
  __asm__ volatile("tilerelease");
#endif
  __tile_stored(d->out[0], 64, t);
}

KERNEL(vector_addition) {
  typedef unsigned vector __attribute__((vector_size(1024), aligned(1)));
  LOADED(t, 16, 64, d->in[0]);
  *(vector *)d->out[1] = *(vector *)d->in[1] + *(vector *)d->in[2];
  *(vector *)&t.tile += *(vector *)d->in[3];
  __tile_stored(d->out[0], 64, t);
}
