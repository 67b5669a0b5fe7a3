// Runs each kernel that names.h lists, and its reference, on the same data.
// Prints: name, whether they agreed, and the configurations, loads, stores and releases that ran.
#include <stdio.h>
#include <string.h>

#include "emulator.h"
#define REFERENCE
#include "tiles.h"

enum { ROUNDS = 4 };

int callee(int value) {
  amx_forget();
  return value + 1;
}

static void fill(Data *d, int round) {
  static const uint16_t small[] = {0x0000, 0x3f80, 0x4000, 0x4040, 0xbf80, 0xc000, 0x4080};
  static const short shapes[ROUNDS][3] = {{16, 64, 64}, {3, 20, 8}, {1, 4, 4}, {7, 48, 36}};
  uint32_t state = round;
  for (size_t at = 0; at < sizeof *d; at++)
    ((uint8_t *)d)[at] = (state = state * 1664525 + 1013904223) >> 24;
  for (int at = 0; at < 1024; at++)
    d->halves[at / 512][at % 512] = small[d->in[0][at] % 7];
  d->m = shapes[round][0], d->n = shapes[round][1], d->k = shapes[round][2];
  d->count = (int[]){5, 1, 0, 3}[round], d->flag = round;
}

static void compare(const char *name, void kernel(Data *), void reference(Data *)) {
  static Data actual, expected;
  int agree = 1;
  printf("%s ", name);
  amx_counts = (struct amx_counts){0};
  for (int round = 0; round < ROUNDS; round++) {
    fill(&actual, round), fill(&expected, round);
    kernel(&actual), reference(&expected);
    agree &= memcmp(&actual, &expected, sizeof actual) == 0;
  }
  printf("%d %ld %ld %ld %ld\n", agree, amx_counts.configurations, amx_counts.loads,
         amx_counts.stores, amx_counts.releases);
}

int main(void) {
#define NAME(name)                                                                                 \
  void name(Data *), reference_##name(Data *);                                                     \
  compare(#name, name, reference_##name);
#include "names.h"
}
