// regcall passes arguments in nearly every register, and its mask depends on which it uses.
// ms_abi keeps the low halves of ten vector registers.
#include "../pressure.h"

#define EACH_OF_10(F) EACH_OF_8(F) F(8) F(9)
#define PARAMETERS(n) , uint64_t a##n, double d##n
#define ARGUMENTS(n) , integer##n, real##n
#define CHECK_PARAMETERS(n) CHECK(a##n == INTEGER(n) * times && d##n == REAL(n) * times);

#define CALLEE(convention)                                                                         \
  static NOINLINE __attribute__((convention, used))                                                \
  uint64_t convention##_callee(uint64_t times EACH_OF_10(PARAMETERS)) {                            \
    trample();                                                                                     \
    EACH_OF_10(CHECK_PARAMETERS)                                                                   \
    return a9 - a0;                                                                                \
  }

CALLEE(regcall)
CALLEE(ms_abi)

int main(void) {
  HOLD();
  for (uint64_t round = opaque(3); round; round--) {
    CHECK(regcall_callee(shares EACH_OF_10(ARGUMENTS)) == integer9 - integer0);
    STIR();
    CHECK(ms_abi_callee(shares EACH_OF_10(ARGUMENTS)) == integer9 - integer0);
  }
  RELEASE();
  return finish();
}
