// What a Csmith program needs, without a C library. Csmith's own safe_math.h is on the path too.
#include <limits.h>
#include <stdint.h>

#include "runtime.h"

float fabsf(float), ldexpf(float, int);
double fabs(double), ldexp(double, int);
#include <float.h>
#define STATIC static
#define FUNC_NAME(name) (safe_##name)
#define LOG_INDEX
#define LOG_EXEC
#define UNDEFINED(otherwise) (otherwise)
#include "safe_math.h"

static uint32_t crc32_context;

__attribute__((noinline)) static void absorb(uint64_t value) {
  crc32_context = (crc32_context << 5 | crc32_context >> 27) + (uint32_t)value ^ value >> 32;
}

#define transparent_crc(value, name, verbose) absorb(value)
#define crc32_gentab()
#define platform_main_begin()
#define platform_main_end(sum, verbose) report(sum)
#define printf(...)
#define assert(holds) ((holds) ? (void)0 : report(0))
