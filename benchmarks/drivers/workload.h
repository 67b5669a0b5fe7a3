// Random input and a checksum, the same on every target.
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t random_state;
static uint64_t checksum;

static inline void seed_from_arguments(int argc, char **argv) {
  random_state = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
}

static inline uint32_t random_below(uint32_t limit) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(((random_state >> 32) * limit) >> 32);
}

static inline double random_fraction(void) { return random_below(1u << 30) / (double)(1u << 30); }

static inline void add_to_checksum(uint64_t value) {
  checksum = (checksum ^ value ^ (checksum >> 29)) * 0x100000001b3u;
}

static inline void add_double_to_checksum(double value) {
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  add_to_checksum(bits);
}

static inline void require(int holds, const char *claim) {
  if (!holds) {
    fprintf(stderr, "not true: %s\n", claim);
    exit(1);
  }
}

static inline void print_checksum(void) { printf("%016llx\n", (unsigned long long)checksum); }

#endif
