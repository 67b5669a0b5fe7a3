// Inline assembly with tied, early-clobber and memory operands, and with nearly every register.
#include "pressure.h"

#ifdef __x86_64__
#define ADD(to, from) "addq %" #from ", %" #to "\n"
#define MOVE(to, from) "movq %" #from ", %" #to "\n"
#define LOAD(to, from) MOVE(to, from)
#define DOUBLE_REAL "addsd %0, %0"
#define REAL_REGISTER "+x"
#define OVERWRITE_SAVED "xorl %%r12d, %%r12d\n xorl %%r15d, %%r15d\n xorps %%xmm9, %%xmm9"
#define SAVED "r12", "r15", "xmm9"
#define EACH_REGISTER(F) EACH_OF_8(F) F(8) F(9) F(10) F(11) F(12)
#else
#define ADD(to, from) "add %" #to ", %" #to ", %" #from "\n"
#define MOVE(to, from) "mov %" #to ", %" #from "\n"
#define LOAD(to, from) "ldr %" #to ", %" #from "\n"
#define DOUBLE_REAL "fadd %d0, %d0, %d0"
#define REAL_REGISTER "+w"
#define OVERWRITE_SAVED "mov x19, 0\n mov x27, 0\n movi v9.2d, 0"
#define SAVED "x19", "x27", "v9"
#define EACH_REGISTER(F) EACH_OF_24(F)
#endif

NOINLINE void tied_operand_that_stays_live(void) {
  HOLD();
  uint64_t sum;
  double twice = real3;
  __asm__ volatile(ADD(0, 2) : "=r"(sum) : "0"(integer1), "r"(integer2) : "cc");
  __asm__ volatile(DOUBLE_REAL : REAL_REGISTER(twice));
  STIR();
  CHECK(sum == INTEGER(1) + INTEGER(2) && twice == 2 * REAL(3));
  RELEASE();
}

NOINLINE void early_clobber_beside_dying_inputs(void) {
  HOLD();
  for (uint64_t round = opaque(3); round; round--) {
    uint64_t first, second;
    __asm__ volatile(MOVE(0, 2) MOVE(1, 3) ADD(0, 3) ADD(0, 4) ADD(1, 2)
                     : "=&r"(first), "=&r"(second)
                     : "r"(opaque(1)), "r"(opaque(20)), "r"(opaque(300))
                     : "cc");
    STIR();
    CHECK(first == 321 && second == 21);
  }
  RELEASE();
}

NOINLINE void memory_operand_and_named_clobbers(void) {
  HOLD();
  uint64_t loaded;
  __asm__ volatile(LOAD(0, 1) : "=r"(loaded) : "m"(integers[5]));
  __asm__ volatile(OVERWRITE_SAVED ::: SAVED, "cc");
  CHECK(loaded == INTEGER(5));
  RELEASE();
}

#define DOUBLE_OPERAND(n) ADD(n, n)
#define DECLARE(n) uint64_t operand##n = integer##n;
#define OPERAND(n) "+r"(operand##n),
#define CHECK_DOUBLED(n) CHECK(operand##n == 2 * INTEGER(n));

NOINLINE void many_operands(void) {
  HOLD();
  EACH_REGISTER(DECLARE)
  __asm__ volatile(EACH_REGISTER(DOUBLE_OPERAND)
                   : EACH_REGISTER(OPERAND) REAL_REGISTER(real0)::"cc");
  STIR();
  EACH_REGISTER(CHECK_DOUBLED)
  RELEASE();
}

int main(void) {
  tied_operand_that_stays_live();
  early_clobber_beside_dying_inputs();
  memory_operand_and_named_clobbers();
  many_operands();
  return finish();
}
