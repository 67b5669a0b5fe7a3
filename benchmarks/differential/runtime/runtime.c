// All that the random programs need of a system. Stock clang builds it, without optimisation.
#include <stddef.h>
#include <stdint.h>

#include "runtime.h"

#if __STDC_HOSTED__
#include <stdio.h>

void report(uint32_t number) { printf("%08x\n", number); }
#else

// The harness defines the call's instruction, its registers, and the numbers of WRITE and EXIT.
static void system_call(long number, long first, long second, long third) {
  register long n asm(NUMBER) = number;
  register long a asm(FIRST) = first;
  register long b asm(SECOND) = second;
  register long c asm(THIRD) = third;
  asm volatile(INSTRUCTION : "+r"(n), "+r"(a), "+r"(b), "+r"(c)::"memory");
}

void report(uint32_t number) {
  static char text[9];
  for (int at = 7; at >= 0; at--, number >>= 4)
    text[at] = (number & 15) + ((number & 15) < 10 ? '0' : 'a' - 10);
  text[8] = '\n';
  system_call(WRITE, 1, (long)text, 9);
}

int main(void);

#if __x86_64__ || __i386__
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
  main();
  system_call(EXIT, 0, 0, 0);
}

void *memmove(void *to, const void *from, size_t size) {
  for (size_t at = 0; at < size; at++) {
    size_t place = to < from ? at : size - 1 - at;
    ((char *)to)[place] = ((const char *)from)[place];
  }
  return to;
}

void *memcpy(void *to, const void *from, size_t size) { return memmove(to, from, size); }

void *memset(void *to, int byte, size_t size) {
  while (size--)
    ((char *)to)[size] = byte;
  return to;
}

uintptr_t __stack_chk_guard;
void __stack_chk_fail(void) { system_call(EXIT, 1, 0, 0); }

// Arithmetic that some targets leave to a library, from shifts by one and additions.

uint64_t __ashldi3(uint64_t a, int by) {
  while (by--)
    a += a;
  return a;
}

uint64_t __lshrdi3(uint64_t a, int by) {
  while (by--)
    a >>= 1;
  return a;
}

int64_t __ashrdi3(int64_t a, int by) { return a < 0 ? ~__lshrdi3(~a, by) : __lshrdi3(a, by); }

uint64_t __muldi3(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  for (; b; b >>= 1, a += a)
    if (b & 1)
      product += a;
  return product;
}

uint64_t __udivdi3(uint64_t a, uint64_t b) {
  uint64_t rest = 0;
  for (int bit = 0; bit < 64; bit++) {
    int overflows = (int64_t)rest < 0;
    rest += rest + ((int64_t)a < 0);
    a += a;
    if (overflows || rest >= b)
      rest -= b, a++;
  }
  return a;
}

int64_t __divdi3(int64_t a, int64_t b) {
  uint64_t quotient = __udivdi3(a < 0 ? -(uint64_t)a : a, b < 0 ? -(uint64_t)b : b);
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

uint64_t __umoddi3(uint64_t a, uint64_t b) { return a - __muldi3(__udivdi3(a, b), b); }
int64_t __moddi3(int64_t a, int64_t b) { return a - __muldi3(__divdi3(a, b), b); }
uint32_t __mulsi3(uint32_t a, uint32_t b) { return __muldi3(a, b); }
uint32_t __udivsi3(uint32_t a, uint32_t b) { return __udivdi3(a, b); }
uint32_t __umodsi3(uint32_t a, uint32_t b) { return __umoddi3(a, b); }
int32_t __divsi3(int32_t a, int32_t b) { return __divdi3(a, b); }
int32_t __modsi3(int32_t a, int32_t b) { return __moddi3(a, b); }

#if __hexagon__
#define ALSO(name) void __hexagon_##name(void) __attribute__((alias("__" #name)));
ALSO(udivdi3) ALSO(divdi3) ALSO(umoddi3) ALSO(moddi3)
ALSO(udivsi3) ALSO(divsi3) ALSO(umodsi3) ALSO(modsi3)
void __hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void) __attribute__((alias("memcpy")));
#endif

#if __arm__
// Results in r0 to r3.
typedef uint32_t Pair __attribute__((vector_size(8)));
typedef uint64_t Quad __attribute__((vector_size(16)));
#define EABI __attribute__((pcs("aapcs")))
#define ALSO(name, of) void __aeabi_##name(void) __attribute__((alias(#of)));
ALSO(lmul, __muldi3) ALSO(llsl, __ashldi3) ALSO(llsr, __lshrdi3) ALSO(lasr, __ashrdi3)
ALSO(uidiv, __udivsi3) ALSO(idiv, __divsi3)
EABI Pair __aeabi_uidivmod(uint32_t a, uint32_t b) { return (Pair){__udivsi3(a, b), __umodsi3(a, b)}; }
EABI Pair __aeabi_idivmod(int32_t a, int32_t b) { return (Pair){__divsi3(a, b), __modsi3(a, b)}; }
EABI Quad __aeabi_uldivmod(uint64_t a, uint64_t b) { return (Quad){__udivdi3(a, b), __umoddi3(a, b)}; }
EABI Quad __aeabi_ldivmod(int64_t a, int64_t b) { return (Quad){__divdi3(a, b), __moddi3(a, b)}; }
void __aeabi_memset(void *to, size_t size, int byte) { memset(to, byte, size); }
void __aeabi_memclr(void *to, size_t size) { memset(to, 0, size); }
#define SIZED(name, of) ALSO(name##4, of) ALSO(name##8, of)
ALSO(memcpy, memmove) ALSO(memmove, memmove) SIZED(memcpy, memmove) SIZED(memmove, memmove)
SIZED(memset, __aeabi_memset) SIZED(memclr, __aeabi_memclr)
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
#endif
#endif
