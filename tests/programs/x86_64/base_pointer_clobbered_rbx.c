// Inline assembly and cmpxchg16b both want rbx, which is the base pointer here.
// FLAGS: -mcx16
#include "../base_pointer.h"

static unsigned __int128 wide = 5;

int main(void) {
  uint64_t length = opaque(13);
  NEED_BASE_POINTER(length);
  HOLD();
  for (uint64_t round = 0; round < opaque(3); round++) {
    __asm__ volatile("xorl %%ebx, %%ebx" ::: "rbx", "cc");
    STIR();
    CHECK(__sync_bool_compare_and_swap(&wide, 5 + round, 6 + round));
  }
  CHECK(wide == 8);
  CHECK_FRAME(length);
  RELEASE();
  return finish();
}
