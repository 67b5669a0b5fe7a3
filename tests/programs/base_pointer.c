// Spill slots that are reached through the base pointer.
#include "base_pointer.h"

int main(void) {
  HOLD();
  for (uint64_t length = opaque(13); length > 10; length--) {
    NEED_BASE_POINTER(length);
    STIR();
    trample();
    CHECK_FRAME(length);
  }
  RELEASE();
  return finish();
}
