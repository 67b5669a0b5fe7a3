// Prints, parses, converts and damages generated documents with nlohmann-json.
#include <nlohmann/json.hpp>
#include <string>

#include "workload.h"

using nlohmann::json;

static std::string random_text() {
  std::string text;
  for (int length = 3 + random_below(20); length--;)
    text += random_below(30) ? char('a' + random_below(26)) : '\n';
  return text;
}

static json random_document(int depth) {
  if (depth == 0) {
    switch (random_below(5)) {
    case 0:
      return random_below(2) == 1;
    case 1:
      return int(random_below(2000000)) - 1000000;
    case 2:
      return random_below(100000) / 64.0;
    default:
      return random_text();
    }
  }
  json node = random_below(2) ? json::array() : json::object();
  for (int count = 3 + random_below(5); count--;) {
    json child = random_document(depth - 1);
    if (node.is_array())
      node.push_back(std::move(child));
    else
      node[random_text()] = std::move(child);
  }
  return node;
}

static int count_exceptions(const json &document, const std::string &text) {
  int caught = 0;
  try {
    add_to_checksum(json::parse(text.substr(0, random_below(text.size()))).size());
  } catch (const json::parse_error &error) {
    add_to_checksum(error.byte);
    caught++;
  }
  try {
    add_to_checksum(document.at("no such key").size());
  } catch (const json::exception &error) {
    add_to_checksum(error.id);
    caught++;
  }
  return caught;
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  for (int round = 0; round < 60; round++) {
    const json document = random_document(4);
    const std::string text = document.dump(round % 3 - 1);
    require(json::parse(text) == document, "parsing restores the document");
    for (int repeat = 0; repeat < 3; repeat++) {
      add_to_checksum(document.dump(repeat).size());
      add_to_checksum(json::to_msgpack(document).size());
      require(json::accept(text), "the text is valid");
    }
    require(count_exceptions(document, text) == 2, "both mistakes throw");
  }
  print_checksum();
}
