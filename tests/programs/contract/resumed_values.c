// No variable changes between setjmp and longjmp, but each new value takes the old one's register.
#include <setjmp.h>
#include <stdio.h>
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9)
#define LOAD(n) long old##n = one + n;
#define STEP(n) long new##n = old##n * 3 + one;
#define KEEP(n) old##n = new##n;
#define SUM(n) sum += old##n;
static jmp_buf place;
static volatile long one = 1;
__attribute__((noinline)) static void step(int round) {
  if (round == 1)
    longjmp(place, 1);
}
int main(void) {
  EACH(LOAD)
  for (int round = 0; round < 2 + one; round++) {
    if (setjmp(place))
      break;
    EACH(STEP)
    step(round);
    EACH(KEEP)
  }
  long sum = 0;
  EACH(SUM)
  printf("%ld\n", sum);
}
