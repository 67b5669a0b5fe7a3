// Variable arguments in the register save area and on the stack.
#include <stdarg.h>

#include "pressure.h"

NOINLINE void receive(int pairs, uint64_t times, ...) {
  HOLD();
  va_list arguments, again;
  va_start(arguments, times);
  va_copy(again, arguments);
  for (int index = 0; index < pairs; index++) {
    CHECK(va_arg(arguments, uint64_t) == integers[index] * times);
    STIR();
    CHECK(va_arg(arguments, double) == reals[index] * times);
  }
  trample();
  CHECK(va_arg(again, uint64_t) == INTEGER(0) * times);
  va_end(again);
  va_end(arguments);
  RELEASE();
}

#define PAIR(n) , integer##n, real##n

int main(void) {
  HOLD();
  receive(1, shares PAIR(0));
  STIR();
  receive(16, shares EACH_OF_16(PAIR));
  RELEASE();
  return finish();
}
