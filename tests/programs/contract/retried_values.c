// The values of a round are taken only if no jump ends it, so the jump must find the older ones.
#include <setjmp.h>
extern jmp_buf failure;
long improve(long);
void verify(void);

#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)
#define LOAD(n) long best##n = cells[n];
#define PROPOSE(n) long proposed##n = improve(best##n);
#define TAKE(n) best##n = proposed##n;
#define STORE(n) cells[n] = best##n;

void climb(volatile long *cells) {
  EACH(LOAD)
  while (!setjmp(failure)) {
    EACH(PROPOSE) verify();
    EACH(TAKE)
  }
  EACH(STORE)
}
