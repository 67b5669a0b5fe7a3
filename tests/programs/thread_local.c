// Finding a thread's variable is a hidden call, with a register mask of its own on AArch64.
#include <pthread.h>

#include "pressure.h"

_Thread_local uint64_t general = 5;
static _Thread_local uint64_t local[4];
__attribute__((tls_model("initial-exec"))) _Thread_local double initial = 0.5;

static void *work(void *rounds) {
  HOLD();
  for (uintptr_t round = 0; round < (uintptr_t)rounds; round++) {
    if (opaque(round) % 2)
      general += round;
    STIR();
    local[round % 4]++;
    initial *= 2;
  }
  RELEASE();
  return (void *)(general + 100 * local[1] + 1000 * (uint64_t)initial);
}

int main(void) {
  pthread_t thread;
  void *result;
  CHECK(pthread_create(&thread, NULL, work, (void *)6) == 0);
  CHECK(pthread_join(thread, &result) == 0);
  CHECK((uintptr_t)result == 14 + 200 + 32000);
  CHECK((uintptr_t)work((void *)opaque(2)) == 6 + 100 + 2000);
  return finish();
}
