// A threaded interpreter. Edges out of an indirect branch cannot be split to hold a reload.
#include "pressure.h"

enum { ADD, TRIPLE, CHURN, CALL, REPEAT, HALT };

NOINLINE uint64_t interpret(const volatile uint8_t *code, uint64_t repeats) {
  static const void *const handlers[] = {&&add, &&triple, &&churn, &&call, &&repeat, &&halt};
  const volatile uint8_t *next = code;
  uint64_t accumulator = 0;
  HOLD();
  goto *handlers[*next++];
add:
  accumulator += *next++;
  goto *handlers[*next++];
triple:
  accumulator *= 3;
  goto *handlers[*next++];
churn:
  STIR();
  goto *handlers[*next++];
call:
  trample();
  goto *handlers[*next++];
repeat:
  if (--repeats)
    next = code;
  goto *handlers[*next++];
halt:
  RELEASE();
  return accumulator;
}

int main(void) {
  static const uint8_t code[] = {ADD, 2, CHURN, TRIPLE, CALL, CHURN, REPEAT, ADD, 1, HALT};
  CHECK(interpret(code, opaque(3)) == ((2 * 3 + 2) * 3 + 2) * 3 + 1);
  return finish();
}
