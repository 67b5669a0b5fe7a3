#include <immintrin.h>

void multiply(int *product, const char *left, const char *right) {
  __tile1024i a = {16, 64}, b = {16, 64}, c = {16, 64};
  __tile_loadd(&a, left, 64);
  __tile_loadd(&b, right, 64);
  __tile_zero(&c);
  __tile_dpbssd(&c, a, b);
  __tile_stored(product, 64, c);
}
