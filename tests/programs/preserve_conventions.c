// Calls whose register masks keep nearly all, or none, of the registers.
#include "pressure.h"

#define CALLEE(convention)                                                                         \
  static NOINLINE __attribute__((convention)) uint64_t convention##_callee(uint64_t value) {       \
    HOLD();                                                                                        \
    trample();                                                                                     \
    RELEASE();                                                                                     \
    return value * 2;                                                                              \
  }

CALLEE(preserve_most)
CALLEE(preserve_none)

// Holds nothing itself: on AArch64, LLVM cannot encode a prologue that saves every register.
static NOINLINE __attribute__((preserve_all)) uint64_t preserve_all_callee(uint64_t value) {
  trample();
  return value * 2;
}

int main(void) {
  HOLD();
  for (uint64_t round = opaque(3); round; round--) {
    CHECK(preserve_most_callee(integer1) == integer1 * 2);
    CHECK(preserve_all_callee(integer2) == integer2 * 2);
    STIR();
    CHECK(preserve_none_callee(integer3) == integer3 * 2);
  }
  RELEASE();
  return finish();
}
