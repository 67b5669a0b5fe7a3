// Writes, parses, copies and validates documents with RapidJSON.
#include "words.h"

#include "rapidjson/document.h"
#include "rapidjson/prettywriter.h"
#include "rapidjson/schema.h"

using namespace rapidjson;

static const char rules[] = R"({"type": "array", "items": {"type": "object",
  "required": ["id", "title"], "properties": {"id": {"type": "integer", "minimum": 0},
  "title": {"type": "string", "maxLength": 200}, "path": {"items": {"type": "number"}}}}})";

static void write_records(Writer<StringBuffer> &writer) {
  writer.StartArray();
  for (int record = 0; record < 1500; record++) {
    char title[200];
    writer.StartObject();
    writer.Key("id");
    writer.Uint(random_below(1000000));
    writer.Key("title");
    writer.String(title, random_words(title, 1 + random_below(12)) - title);
    writer.Key("path");
    writer.StartArray();
    for (int count = random_below(16); count--;)
      writer.Double(random_fraction() * 360 - 180);
    writer.EndArray();
    writer.EndObject();
  }
  writer.EndArray();
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  Document parsed_rules;
  SchemaDocument schema(parsed_rules.Parse(rules));
  for (int round = 0; round < 4; round++) {
    StringBuffer compact, pretty;
    Writer<StringBuffer> writer(compact);
    write_records(writer);
    Document document, again;
    require(!document.Parse<kParseFullPrecisionFlag>(compact.GetString()).HasParseError(),
            "the text parses");
    SchemaValidator validator(schema);
    require(document.Accept(validator), "it follows the schema");
    PrettyWriter<StringBuffer> printer(pretty);
    document.Accept(printer);
    require(again.Parse<kParseFullPrecisionFlag>(pretty.GetString()) == document, "it is the same");
    add_bytes_to_checksum(pretty.GetString(), pretty.GetSize());
  }
  print_checksum();
}
