// Keeps more values alive than either target has registers, and checks that none was lost.
//
//   HOLD();     loads 32 integers and 32 doubles from volatile memory, so none can be recomputed
//   STIR();     changes them all; in a loop, this makes them worth a register there
//   RELEASE();  fails the program unless each is what it must be
#ifndef PRESSURE_H
#define PRESSURE_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

#define EACH_OF_8(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#define EACH_OF_16(F) EACH_OF_8(F) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#define EACH_OF_24(F) EACH_OF_16(F) F(16) F(17) F(18) F(19) F(20) F(21) F(22) F(23)
#define EACH_OF_32(F) EACH_OF_24(F) F(24) F(25) F(26) F(27) F(28) F(29) F(30) F(31)

// Multiples of these are exact, and no two sources share a small one.
#define INTEGER(n) (0x9e3779b97f4a7c15u * ((n) + 3) * ((n) + 3) + 0x1234567u)
#define REAL(n) (1000.25 + 7 * (n))

#define INTEGER_ITEM(n) INTEGER(n),
#define REAL_ITEM(n) REAL(n),
static volatile uint64_t integers[] = {EACH_OF_32(INTEGER_ITEM)};
static volatile double reals[] = {EACH_OF_32(REAL_ITEM)};

static uint64_t checksum;

static NOINLINE void fail(const char *claim, int line) {
  fprintf(stderr, "line %d: not true: %s\n", line, claim);
  exit(1);
}

#define CHECK(claim) ((claim) ? (void)0 : fail(#claim, __LINE__))

#define HOLD_ONE(n)                                                                                \
  uint64_t integer##n = integers[n];                                                               \
  double real##n = reals[n];
#define STIR_ONE(n) integer##n += integers[n], real##n += reals[n],
#define RELEASE_ONE(n)                                                                             \
  lost |= integer##n ^ integers[n] * shares, lost |= real##n != reals[n] * shares,

#define HOLD() EACH_OF_32(HOLD_ONE) uint64_t shares = 1
#define STIR() (EACH_OF_32(STIR_ONE) shares++)
#define RELEASE()                                                                                  \
  do {                                                                                             \
    uint64_t lost = 0;                                                                             \
    EACH_OF_32(RELEASE_ONE) CHECK(!lost);                                                          \
    note(integer0);                                                                                \
  } while (0)

static inline void note(uint64_t value) { checksum = checksum * 1000003 + value; }

// Hides a value from the optimiser.
static inline uint64_t opaque(uint64_t value) {
  volatile uint64_t hidden = value;
  return hidden;
}

// A call that really overwrites every register that it may.
static NOINLINE void trample(void) {
  HOLD();
  STIR();
  RELEASE();
}

static inline int finish(void) {
  printf("ok %016llx\n", (unsigned long long)checksum);
  return 0;
}

#endif
