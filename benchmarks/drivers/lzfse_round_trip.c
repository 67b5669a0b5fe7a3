// Compresses long and short texts with LZFSE, which has a codec for each, and unpacks them.
#include "lzfse.h"
#include "words.h"

#include <string.h>

static uint8_t text[1 << 21], packed[1 << 21], unpacked[1 << 21];

static void round_trip(int words) {
  size_t length = random_words((char *)text, words) - (char *)text;
  size_t size = lzfse_encode_buffer(packed, sizeof packed, text, length, NULL);
  add_bytes_to_checksum(packed, size);
  require(lzfse_decode_buffer(unpacked, sizeof unpacked, packed, size, NULL) == length &&
              !memcmp(text, unpacked, length),
          "the text unpacks");
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  for (int count = 0; count < 200; count++)
    round_trip(count % 50 ? 400 : 100000);
  print_checksum();
}
