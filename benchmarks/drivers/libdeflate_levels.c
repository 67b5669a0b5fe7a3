// Compresses text with libdeflate at each of its kinds of level, and unpacks it.
#include "libdeflate.h"
#include "words.h"

#include <string.h>

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  static char text[1 << 20], packed[1 << 20], unpacked[1 << 20];
  size_t length = random_words(text, 50000) - text;
  struct libdeflate_decompressor *reader = libdeflate_alloc_decompressor();
  for (const char *level = "\1\3\6\11\12"; *level; level++) {
    struct libdeflate_compressor *writer = libdeflate_alloc_compressor(*level);
    size_t size = libdeflate_zlib_compress(writer, text, length, packed, sizeof packed);
    for (int round = 0; round < 3; round++)
      require(!libdeflate_zlib_decompress(reader, packed, size, unpacked, length, NULL) &&
                  !memcmp(text, unpacked, length),
              "the text unpacks");
    add_bytes_to_checksum(packed, size);
    libdeflate_free_compressor(writer);
  }
  print_checksum();
}
