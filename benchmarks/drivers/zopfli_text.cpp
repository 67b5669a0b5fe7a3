// Compresses text with Zopfli and a picture with LodePNG, and unpacks both.
#include "words.h"
#include "zopfli/zopfli.h"
#include "zopflipng/lodepng/lodepng.h"

#include <algorithm>

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  static char text[40000];
  size_t length = random_words(text, 2500) - text, size = 0;
  ZopfliOptions options;
  ZopfliInitOptions(&options);
  options.numiterations = 3;
  unsigned char *packed = nullptr;
  ZopfliCompress(&options, ZOPFLI_FORMAT_ZLIB, (unsigned char *)text, length, &packed, &size);
  std::vector<unsigned char> unpacked, pixels, png, decoded;
  require(!lodepng::decompress(unpacked, packed, size), "the text unpacks");
  require(std::equal(text, text + length, unpacked.begin(), unpacked.end()), "it is the same");
  add_bytes_to_checksum(packed, size);

  unsigned width = 256, height = 192;
  for (unsigned at = 0; at < 4 * width * height; at++)
    pixels.push_back(at % 4 * (at / 4 % width) / 3 + at / 4 / width + random_below(3));
  require(!lodepng::encode(png, pixels, width, height), "the picture packs");
  require(!lodepng::decode(decoded, width, height, png) && decoded == pixels, "it is the same");
  add_bytes_to_checksum(png.data(), png.size());
  print_checksum();
}
