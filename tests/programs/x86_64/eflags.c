// Reading EFLAGS pushes on the stack, so there is no red zone for spills. And no reload or
// rematerialised zero may change the flags inside a carry chain.
#include "../pressure.h"

enum { ALWAYS_SET = 2 };

NOINLINE uint64_t read_flags_in_a_leaf(void) {
  HOLD();
  uint64_t flags = ALWAYS_SET, lost = 0;
  for (uint64_t round = opaque(3); round; round--) {
    flags &= __builtin_ia32_readeflags_u64();
    STIR();
  }
  return EACH_OF_32(RELEASE_ONE) lost ? 0 : flags;
}

#define ADD_WITH_CARRY(n)                                                                          \
  unsigned long long sum##n;                                                                       \
  carry = __builtin_ia32_addcarryx_u64(carry, integer##n, complement##n, &sum##n);
#define COMPLEMENT(n) uint64_t complement##n = opaque(~INTEGER(n));
#define CHECK_ZERO(n) CHECK(sum##n == 0);

NOINLINE void carry_chain(void) {
  HOLD();
  EACH_OF_16(COMPLEMENT)
  unsigned char carry = opaque(1), below;
  EACH_OF_16(ADD_WITH_CARRY)
  __asm__ volatile("cmpq %2, %1" : "=@ccb"(below) : "r"(opaque(1)), "r"(integer4));
  STIR();
  EACH_OF_16(CHECK_ZERO)
  CHECK(carry && below);
  RELEASE();
}

int main(void) {
  CHECK(read_flags_in_a_leaf() == ALWAYS_SET);
  carry_chain();
  return finish();
}
