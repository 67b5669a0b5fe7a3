// Loops of low and high register pressure, one a function, for benchmarks/register_usage.py.
#include <stdint.h>

#define EACH_OF_4(F) F(0) F(1) F(2) F(3)
#define EACH_OF_8(F) EACH_OF_4(F) F(4) F(5) F(6) F(7)
#define EACH_OF_12(F) EACH_OF_8(F) F(8) F(9) F(10) F(11)
#define EACH_OF_20(F) EACH_OF_12(F) F(12) F(13) F(14) F(15) F(16) F(17) F(18) F(19)
#define EACH_OF_24(F) EACH_OF_20(F) F(20) F(21) F(22) F(23)
#define LOOP for (long i = 0; i < n; i++)

void saxpy(float *restrict y, const float *x, float a, long n) { LOOP y[i] += a * x[i]; }

void blend(uint8_t *restrict out, const uint8_t *a, const uint8_t *b, const uint8_t *t, long n) {
  LOOP out[i] = (a[i] * t[i] + b[i] * (255 - t[i])) >> 8;
}

void grey(uint8_t *restrict out, const uint8_t *rgb, long n) {
  LOOP out[i] = (19595 * rgb[3 * i] + 38470 * rgb[3 * i + 1] + 7471 * rgb[3 * i + 2]) >> 16;
}

void complex_product(double *restrict z, const double *a, const double *b, long n) {
  LOOP {
    z[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    z[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
  }
}

void clamp(int32_t *restrict out, const int32_t *in, int32_t low, int32_t high, long n) {
  LOOP out[i] = in[i] < low ? low : in[i] > high ? high : in[i];
}

void stencil(double *restrict out, const double *in, long n) {
  LOOP out[i] = in[i] - 2.5 * in[i + 100] + 3.7 * in[i + 200] - 2.5 * in[i + 300] + in[i + 400];
}

void mix_bits(uint32_t *restrict out, const uint32_t *in, long n) {
  LOOP {
    uint32_t x = (in[i] ^ in[i] >> 16) * 0x45d9f3b;
    out[i] = (x ^ x >> 13) * 0x119de1f3 + (uint32_t)i;
  }
}

int64_t sum_of_squares(const int16_t *in, long n) {
  int64_t sum = 0;
  LOOP sum += (int64_t)in[i] * in[i];
  return sum;
}

// Many values that go round the loop.
#define ZERO(k) sum##k = 0,
#define ACCUMULATE(k) sum##k += (Sum)in[i] ^ in[i + 64 * (k + 1)];
#define SAVE(k) out[k] = sum##k;
#define SUMS(name, Element, Total, EACH)                                                           \
  void name(Total *restrict out, const Element *in, long n) {                                      \
    typedef Total Sum;                                                                             \
    Sum EACH(ZERO) unused;                                                                         \
    LOOP { EACH(ACCUMULATE) }                                                                      \
    EACH(SAVE)                                                                                     \
  }
SUMS(sums_4_of_bytes, uint8_t, uint32_t, EACH_OF_4)
SUMS(sums_8_of_bytes, uint8_t, uint32_t, EACH_OF_8)
SUMS(sums_4_of_shorts, uint16_t, uint64_t, EACH_OF_4)
SUMS(sums_12_of_shorts, uint16_t, uint32_t, EACH_OF_12)
SUMS(sums_8_of_words, uint32_t, uint32_t, EACH_OF_8)
SUMS(sums_20_of_words, uint32_t, uint32_t, EACH_OF_20)

// Many values that never change.
#define COEFFICIENT(k) c##k = c[k],
#define HORNER(k) y = y * x + c##k;
#define POLYNOMIAL(name, Element, Number, EACH)                                                    \
  void name(Number *restrict out, const Element *in, const Number *c, long n) {                    \
    Number EACH(COEFFICIENT) unused;                                                               \
    LOOP {                                                                                         \
      Number x = in[i], y = x;                                                                     \
      EACH(HORNER) out[i] = y;                                                                     \
    }                                                                                              \
  }
POLYNOMIAL(polynomial_8_of_floats, float, float, EACH_OF_8)
POLYNOMIAL(polynomial_24_of_floats, float, float, EACH_OF_24)
POLYNOMIAL(polynomial_12_of_bytes, uint8_t, double, EACH_OF_12)
POLYNOMIAL(polynomial_20_of_bytes, uint8_t, double, EACH_OF_20)
POLYNOMIAL(polynomial_24_of_shorts, int16_t, uint32_t, EACH_OF_24)

// Both.
#define WEIGH(k) sum##k += (in[i] ^ c##k) * c##k;
#define MOMENTS(name, Element, EACH)                                                               \
  void name(uint32_t *restrict out, const Element *in, const uint32_t *c, long n) {                \
    uint32_t EACH(COEFFICIENT) EACH(ZERO) unused;                                                  \
    LOOP { EACH(WEIGH) }                                                                           \
    EACH(SAVE)                                                                                     \
  }
MOMENTS(moments_4_of_bytes, uint8_t, EACH_OF_4)
MOMENTS(moments_8_of_bytes, uint8_t, EACH_OF_8)
MOMENTS(moments_12_of_shorts, uint16_t, EACH_OF_12)

// Many values that live inside one iteration.
#define FETCH(k) v##k = in[i + 1024 * k],
#define ADD(k) +v##k
#define SCALE(k) out[i + 1024 * k] = v##k * total;
#define NORMALISE(name, EACH)                                                                      \
  void name(float *restrict out, const float *in) {                                                \
    const long n = 1024;                                                                           \
    LOOP {                                                                                         \
      float EACH(FETCH) total = 0 EACH(ADD);                                                       \
      EACH(SCALE)                                                                                  \
    }                                                                                              \
  }
NORMALISE(normalise_4, EACH_OF_4)
NORMALISE(normalise_12, EACH_OF_12)
