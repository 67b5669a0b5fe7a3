// Parses Markdown, and writes it as HTML and as Markdown.
#include "cmark-gfm.h"
#include "words.h"

#include <string.h>

static const char *const BLOCKS[] = {"\n", "\n\n", "\n\n## ", "\n- ", "\n  1. ", "\n> ", "\n\n    "};
static const char *const SPANS[][2] = {{" ", ","},  {" ", "."},  {" *", "*"},      {" **", "**"},
                                       {" `", "`"}, {" <b>", "</b>"}, {" [", "](a.html)"}, {" ", " &amp;"}};

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  static char text[1 << 20];
  char *end = text;
  for (int line = 0; line < 4000; line++) {
    end = random_word(stpcpy(end, BLOCKS[random_below(7)]));
    for (int count = random_below(5); count--;) {
      const char *const *span = SPANS[random_below(8)];
      end = stpcpy(random_words(stpcpy(end, span[0]), 1 + random_below(4)), span[1]);
    }
  }
  cmark_node *document = cmark_parse_document(text, end - text, CMARK_OPT_SMART);
  char *html = cmark_render_html(document, CMARK_OPT_DEFAULT, NULL);
  char *markdown = cmark_render_commonmark(document, CMARK_OPT_DEFAULT, 72);
  require(strstr(html, "<h2>") != NULL, "it has a heading");
  add_bytes_to_checksum(html, strlen(html));
  add_bytes_to_checksum(markdown, strlen(markdown));
  print_checksum();
}
