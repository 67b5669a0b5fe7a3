// Many values that live into landing pads, with other contents at each call that can throw.
#include "pressure.h"

struct Small {
  uint64_t step;
};
struct Large {
  double step;
};

static int guards_destroyed;

struct Guard {
  uint64_t value, index;
  __attribute__((always_inline)) ~Guard() {
    CHECK(value == integers[index]);
    guards_destroyed++;
  }
};

NOINLINE uint64_t throw_at(uint64_t step, uint64_t wanted) {
  HOLD();
  trample();
  if (step == wanted && step % 2)
    throw Small{step};
  if (step == wanted)
    throw Large{double(step)};
  RELEASE();
  return step;
}

#define GUARD(n) Guard guard##n{integers[n], n};

NOINLINE uint64_t throw_through_guards(uint64_t step, uint64_t wanted) {
  EACH_OF_24(GUARD)
  return throw_at(step, wanted);
}

NOINLINE uint64_t catch_step(uint64_t wanted) {
  HOLD();
  uint64_t caught = 0;
  try {
    try {
      CHECK(throw_at(1, wanted) == 1);
      STIR();
      for (uint64_t step = 2; step < opaque(5); step++) {
        CHECK(throw_through_guards(step, wanted) == step);
        STIR();
      }
    } catch (const Large &large) {
      CHECK(shares == wanted);
      STIR();
      throw Small{uint64_t(large.step) * 10};
    }
  } catch (const Small &small) {
    caught = small.step;
  }
  RELEASE();
  return caught;
}

int main() {
  const uint64_t expected[] = {0, 1, 20, 3, 40};
  for (uint64_t wanted = 0; wanted < 5; wanted++)
    CHECK(catch_step(opaque(wanted)) == expected[wanted]);
  CHECK(guards_destroyed == 24 * (3 + 0 + 1 + 2 + 3));
  return finish();
}
