// Atomics need fixed registers and pairs on x86-64. On AArch64 they are exclusive loops, which a
// spill between the load and the store could keep from ever ending.
// FLAGS x86_64: -mcx16
// FLAGS aarch64: -mno-outline-atomics
#include "pressure.h"

typedef unsigned __int128 Wide;

static Wide wide = (Wide)1 << 64 | 2;
static uint64_t word;
static uint8_t byte = 0xff;

int main(void) {
  HOLD();
  for (uint64_t round = 0; round < opaque(4); round++) {
    CHECK(__atomic_fetch_add(&word, 3, __ATOMIC_SEQ_CST) == 3 * round);
    uint8_t old_byte = __atomic_fetch_xor(&byte, 1 << round, __ATOMIC_ACQ_REL);
    Wide expected = __atomic_load_n(&wide, __ATOMIC_ACQUIRE), stale = expected - 1;
    STIR();
    CHECK(!__atomic_compare_exchange_n(&wide, &stale, 0, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    CHECK(__sync_bool_compare_and_swap(&wide, stale, expected * 3));
    Wide before = __atomic_fetch_add(&wide, (Wide)round << 64, __ATOMIC_SEQ_CST);
    trample();
    CHECK(before == expected * 3 && old_byte == (uint8_t)(0xff << round));
  }
  CHECK(__atomic_exchange_n(&wide, 0, __ATOMIC_SEQ_CST) == ((Wide)99 << 64 | 162));
  RELEASE();
  return finish();
}
