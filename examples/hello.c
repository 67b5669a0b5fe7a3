// Hashes a greeting with more running sums than x86-64 has registers, so that some must spill.
#include <stdint.h>
#include <stdio.h>

enum { LANES = 20 };

__attribute__((noinline)) static uint64_t scramble(uint64_t value) {
  return (value ^ value >> 31) * 0x9e3779b97f4a7c15u;
}

uint64_t hash(const char *text) {
  uint64_t lanes[LANES] = {1};
  for (; *text; text++) {
    uint64_t carry = scramble(lanes[LANES - 1] + (unsigned char)*text);
#pragma clang loop unroll(full)
    for (int lane = 0; lane < LANES; lane++)
      carry = lanes[lane] += carry ^ carry >> (lane + 1);
  }
  return lanes[LANES - 1];
}

int main(void) {
  const char *greeting = "Hello from registers that Python allocated";
  printf("%s: %016llx\n", greeting, (unsigned long long)hash(greeting));
}
