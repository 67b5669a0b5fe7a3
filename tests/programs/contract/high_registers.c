// Thumb-1 loads and stores only low registers. It exits with 42 if nothing is lost.
#define CLOBBER asm volatile("" ::: "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r8", "r9", "r10", "r11", "r12", "lr")
static volatile int thirty = 30, five = 5, seven = 7;
__attribute__((noinline)) static int sum(int low, int high) {
  int made;
  asm volatile("mov %0, %1" : "=h"(made) : "l"(seven));
  CLOBBER;
  asm volatile("add %0, %1" : "+l"(low) : "h"(high));
  CLOBBER;
  asm volatile("add %0, %1" : "+l"(low) : "h"(made));
  return low;
}
void _start(void) {
  register int status asm("r0") = sum(thirty, five);
  asm volatile("movs r7, #1; svc 0" ::"r"(status));
}
