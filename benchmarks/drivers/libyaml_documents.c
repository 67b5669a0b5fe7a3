// Parses YAML, and writes its events out again.
#include "words.h"
#include "yaml.h"

static const char *const VALUES[][2] = {{" ", ""},    {" '", "'"},           {" \"", "\\n\""},
                                        {" [", ", 1]"}, {" |\n      ", ""}, {"\n      - ", " # x"}};

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  static char text[1 << 20], written[1 << 21];
  char *end = text;
  for (int item = 0; item < 1200; item++) {
    end = stpcpy(random_word(stpcpy(end, "- ")), ":\n");
    for (int count = 1 + random_below(6); count--;) {
      const char *const *value = VALUES[random_below(6)];
      end = stpcpy(stpcpy(random_word(stpcpy(end, "    ")), ":"), value[0]);
      end = stpcpy(stpcpy(random_words(end, 1 + random_below(6)), value[1]), "\n");
    }
  }
  yaml_parser_t parser;
  yaml_emitter_t emitter;
  size_t size;
  yaml_parser_initialize(&parser);
  yaml_parser_set_input_string(&parser, (unsigned char *)text, end - text);
  yaml_emitter_initialize(&emitter);
  yaml_emitter_set_output_string(&emitter, (unsigned char *)written, sizeof written, &size);
  for (int is_done = 0; !is_done;) {
    yaml_event_t event;
    require(yaml_parser_parse(&parser, &event), "the text is YAML");
    is_done = event.type == YAML_STREAM_END_EVENT;
    require(yaml_emitter_emit(&emitter, &event), "each event can be written");
  }
  add_bytes_to_checksum(written, size);
  print_checksum();
}
