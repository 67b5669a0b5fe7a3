// Values that are live at setjmp must keep their slots, though they look dead before longjmp.
#include <setjmp.h>

#include "pressure.h"

static jmp_buf context;

NOINLINE void jump_back(int times) {
  HOLD();
  trample();
  if (times)
    longjmp(context, times);
  RELEASE();
}

int main(void) {
  static volatile int jumps;
  HOLD();
  if (setjmp(context) == 3) {
    RELEASE();
    CHECK(jumps == 3);
    return finish();
  }
  {
    // Other values, which would fit the slots of the outer ones.
    HOLD();
    STIR();
    trample();
    RELEASE();
  }
  jump_back(++jumps);
  abort();
}
