// Compresses text with LZMA at a fast and a thorough level, and unpacks it.
#include "LzmaLib.h"
#include "words.h"

#include <string.h>

static unsigned char text[1 << 20], packed[1 << 20], unpacked[1 << 20];

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  size_t length = random_words((char *)text, 40000) - (char *)text;
  for (int level = 1; level <= 6; level += 5) {
    unsigned char header[LZMA_PROPS_SIZE];
    size_t size = sizeof packed, header_size = sizeof header, again = length;
    require(!LzmaCompress(packed, &size, text, length, header, &header_size, level, 1 << 18, -1, -1,
                          -1, -1, 1),
            "the text is packed");
    add_bytes_to_checksum(packed, size);
    require(!LzmaUncompress(unpacked, &again, packed, &size, header, header_size) &&
                !memcmp(text, unpacked, length),
            "the text unpacks");
  }
  print_checksum();
}
