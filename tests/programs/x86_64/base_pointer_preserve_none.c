// A call that keeps no register, not even the base pointer. (On AArch64, LLVM loses it itself.)
#include "../base_pointer.h"

NOINLINE __attribute__((preserve_none)) void keep_nothing(void) {
  HOLD();
  STIR();
  RELEASE();
}

int main(void) {
  uint64_t length = opaque(13);
  NEED_BASE_POINTER(length);
  HOLD();
  for (uint64_t round = opaque(3); round; round--) {
    keep_nothing();
    STIR();
  }
  CHECK_FRAME(length);
  RELEASE();
  return finish();
}
