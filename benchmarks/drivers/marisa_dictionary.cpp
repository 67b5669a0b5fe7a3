// Builds a trie of phrases, and looks each up by its text, by its number and by a prefix.
#include "words.h"

#include <marisa/trie.h>

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  marisa::Keyset keys;
  char phrase[64];
  for (int count = 0; count < 15000; count++)
    keys.push_back(phrase, random_words(phrase, 1 + random_below(3)) - phrase);
  marisa::Trie trie;
  trie.build(keys);
  marisa::Agent agent;
  for (size_t at = 0; at < keys.size(); at++) {
    agent.set_query(keys[at].ptr(), keys[at].length());
    require(trie.lookup(agent), "each key is found");
    agent.set_query(agent.key().id());
    trie.reverse_lookup(agent);
    require(agent.key().length() == keys[at].length(), "its number leads back to it");
    agent.set_query(keys[at].ptr(), 2);
    for (int count = 0; count < 2 && trie.predictive_search(agent); count++)
      add_to_checksum(agent.key().id());
  }
  print_checksum();
}
