// `asm goto`, without and with outputs. An output is live on the edges that leave mid-block.
// LLVM 22's greedy allocator spills such an output on the fall-through path only, so the stock
// build is right only without it.
// STOCK FLAGS: -O0
#include "pressure.h"

#ifdef __x86_64__
#define JUMP_IF_ODD "testq $1, %[in]\n jnz %l[odd]"
#define ADD_AND_DISPATCH                                                                           \
  "leaq 7(%[in]), %[out]\n addq %[in], %[sum]\n cmpq $1, %[in]\n jb %l[zero]\n je %l[one]"
#else
#define JUMP_IF_ODD "tbnz %[in], 0, %l[odd]"
#define ADD_AND_DISPATCH                                                                           \
  "add %[out], %[in], 7\n add %[sum], %[sum], %[in]\n cmp %[in], 1\n b.lo %l[zero]\n b.eq %l[one]"
#endif

NOINLINE uint64_t count_odd(uint64_t limit) {
  HOLD();
  uint64_t count = 0;
  for (uint64_t number = 0; number < limit; number++) {
    __asm__ goto(JUMP_IF_ODD : : [in] "r"(number) : "cc" : odd);
    STIR();
    continue;
  odd:
    trample();
    count++;
  }
  RELEASE();
  return count;
}

NOINLINE uint64_t dispatch(uint64_t in) {
  uint64_t out, sum = opaque(1000);
  HOLD();
  __asm__ goto(ADD_AND_DISPATCH
               : [out] "=&r"(out), [sum] "+&r"(sum)
               : [in] "r"(in)
               : "cc"
               : zero, one);
  STIR();
  out *= 2;
zero:
  trample();
  RELEASE();
  return out + sum;
one:
  STIR();
  trample();
  RELEASE();
  return out * sum;
}

int main(void) {
  CHECK(count_odd(opaque(9)) == 4);
  CHECK(dispatch(opaque(0)) == 1007);
  CHECK(dispatch(opaque(1)) == 8008);
  CHECK(dispatch(opaque(5)) == 1029);
  return finish();
}
