// Landing pads in C: pthread_exit unwinds through variables that have cleanups.
// FLAGS: -fexceptions
#include <pthread.h>

#include "pressure.h"

typedef struct {
  uint64_t value, index;
} Guard;

static int guards_cleaned;

static inline __attribute__((always_inline)) void clean(Guard *guard) {
  CHECK(guard->value == integers[guard->index]);
  guards_cleaned++;
}

NOINLINE void leave_if(int wanted) {
  trample();
  if (wanted)
    pthread_exit(&guards_cleaned);
}

#define GUARD(n) __attribute__((cleanup(clean))) Guard guard##n = {integers[n], n};

static void *work(void *last_step) {
  EACH_OF_32(GUARD)
  for (uintptr_t step = 0; step < 3; step++)
    leave_if(step == (uintptr_t)last_step);
  return NULL;
}

int main(void) {
  for (uintptr_t last_step = 0; last_step < 4; last_step++) {
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, work, (void *)last_step) == 0);
    CHECK(pthread_join(thread, &result) == 0);
    CHECK(result == (last_step < 3 ? &guards_cleaned : NULL));
  }
  CHECK(guards_cleaned == 4 * 32);
  return finish();
}
