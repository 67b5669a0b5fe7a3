// Beside a setjmp, an indirect call might be another. What a handler reads must
// still be where it was at the call that threw.
#include <csetjmp>
#include <cstdio>

static std::jmp_buf place;
static volatile unsigned cells[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static unsigned risk(unsigned x) {
  if (x & 1)
    throw x;
  return x >> 1;
}
static unsigned (*volatile call)(unsigned) = risk;

int main() {
  if (setjmp(place))
    return 1;
  unsigned a = cells[0], b = cells[1], c = cells[2], d = cells[3];
  for (unsigned round = 0; round < 8; round++) {
    try {
      a += b ^ round;
      b += call(cells[round]);
      c ^= a + d;
      d += call(c);
    } catch (unsigned thrown) {
      a ^= thrown + c;
      d -= a + b;
    }
  }
  std::printf("ok %u %u %u %u\n", a, b, c, d);
}
