// Text whose words repeat as those of a language do.
#ifndef WORDS_H
#define WORDS_H

#include "workload.h"

/// Writes a word of 2 to 12 letters, and returns its end.
static inline char *random_word(char *out) {
  uint64_t letters = random_below(1 + random_below(1 + random_below(4000))) * 0x9e3779b97f4a7c15u;
  for (int count = 2 + (letters >> 60) % 11; count--; letters = letters / 23 + count)
    *out++ = "eeettaaooiinnsshrdlcumw"[letters % 23];
  return out;
}

static inline char *random_words(char *out, int count) {
  for (out = random_word(out); --count > 0; out = random_word(out))
    *out++ = ' ';
  return out;
}

static inline void add_bytes_to_checksum(const void *bytes, size_t size) {
  for (size_t at = 0; at < size; at += 7)
    add_to_checksum(((const unsigned char *)bytes)[at]);
}

#endif
