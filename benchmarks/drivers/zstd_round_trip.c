// Compresses generated text with each family of zstd's match finders, and restores it.
#include <string.h>

#include "workload.h"
#include "zstd.h"

enum { SIZE = 1 << 20, WORDS = 3000, LONGEST_WORD = 12 };

static char text[SIZE], packed[ZSTD_COMPRESSBOUND(SIZE)], restored[SIZE];

static void write_text(void) {
  static char words[WORDS][LONGEST_WORD + 1];
  for (int word = 0; word < WORDS; word++)
    for (int length = 2 + random_below(LONGEST_WORD - 1); length--;)
      words[word][length] = 'a' + random_below(1 + random_below(26));
  for (size_t at = 0; at < SIZE;) {
    const char *word = words[random_below(1 + random_below(1 + random_below(WORDS)))];
    while (*word && at < SIZE - 1)
      text[at++] = *word++;
    text[at++] = random_below(12) ? ' ' : '\n';
  }
}

static void round_trip(int level, size_t size) {
  size_t packed_size = ZSTD_compress(packed, sizeof packed, text, size, level);
  require(!ZSTD_isError(packed_size), "compression succeeds");
  memset(restored, 0, size);
  require(ZSTD_decompress(restored, size, packed, packed_size) == size, "the size is restored");
  require(memcmp(text, restored, size) == 0, "the text is restored");
  for (size_t at = 0; at < packed_size; at += 16)
    add_to_checksum((unsigned char)packed[at]);
  printf("level %d: %zu -> %zu\n", level, size, packed_size);
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  write_text();
  for (int level = 1; level <= 7; level++)
    round_trip(level, SIZE);
  round_trip(9, SIZE / 2);
  round_trip(13, SIZE / 3);
  round_trip(19, SIZE / 8);
  print_checksum();
}
