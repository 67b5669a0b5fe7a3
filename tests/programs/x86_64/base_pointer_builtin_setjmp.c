// After __builtin_longjmp no register holds anything, and the base pointer comes from the frame.
#include "../base_pointer.h"

static void *context[5];

NOINLINE void jump_back(void) {
  __asm__ volatile("xorl %%ebx, %%ebx" ::: "rbx", "cc");
  trample();
  __builtin_longjmp(context, 1);
}

NOINLINE void jump_and_return(uint64_t length) {
  NEED_BASE_POINTER(length);
  HOLD();
  if (__builtin_setjmp(context) == 0)
    jump_back();
  CHECK_FRAME(length);
  RELEASE();
}

int main(void) {
  jump_and_return(opaque(13));
  return finish();
}
