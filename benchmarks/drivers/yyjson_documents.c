// Reads a JSON document of random records with yyjson, copies it, and writes it in two styles.
#include "words.h"
#include "yyjson.h"

static char *random_record(char *out) {
  out = random_word(out + sprintf(out, "{\""));
  out = random_words(out + sprintf(out, "\": \""), 1 + random_below(6));
  out += sprintf(out, "\\n\", \"id\": %u, \"live\": true, \"at\": [", random_below(1u << 30));
  for (int count = random_below(6); count > 0; count--)
    out += sprintf(out, "%.9g, ", 1000 * random_fraction());
  return out + sprintf(out, "null]},\n");
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  static char text[1 << 21] = "[";
  char *end = text + 1;
  for (int count = 0; count < 4000; count++)
    end = random_record(end);
  end += sprintf(end, "0]");
  for (int round = 0; round < 40; round++) {
    yyjson_doc *document = yyjson_read(text, end - text, 0);
    require(document != NULL, "the text is JSON");
    yyjson_mut_doc *copy = yyjson_doc_mut_copy(document, NULL);
    size_t size;
    char *written = round % 2 ? yyjson_write(document, YYJSON_WRITE_PRETTY, &size)
                              : yyjson_mut_write(copy, 0, &size);
    add_bytes_to_checksum(written, size);
    free(written);
    yyjson_mut_doc_free(copy);
    yyjson_doc_free(document);
  }
  print_checksum();
}
