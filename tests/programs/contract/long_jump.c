// The jump restores the frame pointer of main, which reads its local through it.
#include <stdio.h>
static void *landing[5];
static volatile int words[12];
__attribute__((noinline)) static void leave(void **where) {
  int a = words[0], b = words[1], c = words[2], d = words[3];
  puts("leaving");
  words[4] = a + b * c - d;
  __builtin_longjmp(where, 1);
}
int main(int count, char **words) {
  volatile int local = 6 + count;
  void **volatile where = landing;
  if (!__builtin_setjmp(landing))
    leave(where);
  printf("back with %d\n", local);
}
