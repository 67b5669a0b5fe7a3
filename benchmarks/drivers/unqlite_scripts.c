// Runs a script in UnQLite's Jx9: loops, calls, strings, hash maps and stored documents.
#include "unqlite.h"
#include "words.h"

static const char script[] =
    "$state = %u;"
    "function draw($state) { return ($state * 1103515245 + 12345) %% 2147483648; }"
    "function paths($x, $y) {"
    "  if ($x == 0 || $y == 0) return 1;"
    "  return paths($x - 1, $y) + paths($x, $y - 1);"
    "}"
    "$counts = {}; $numbers = []; $text = '';"
    "for ($i = 0; $i < 9000; $i++) {"
    "  $state = draw($state);"
    "  $key = 'k' .. ($state >> 8) %% 311;"
    "  $counts[$key] = $counts[$key] + 1;"
    "  if ($i %% 5 == 0) array_push($numbers, $state >> 4);"
    "  if ($i %% 9 == 0) $text .= strtoupper($key) .. ' ';"
    "}"
    "sort($numbers); $sum = 0;"
    "foreach ($numbers as $at, $number) $sum = ($sum * 31 + $number + $at) %% 1000003;"
    "foreach ($counts as $key, $count) $sum += strlen($key) * $count;"
    "db_create('notes');"
    "for ($i = 0; $i < 400; $i++)"
    "  db_store('notes', {number: $numbers[$i], words: substr($text, $i, 40)});"
    "print $sum, paths(7, 7), count(explode(' ', $text)), md5($text);"
    "print count(db_fetch_all('notes')), json_encode($counts);";

static int consume(const void *bytes, unsigned size, void *total) {
  add_bytes_to_checksum(bytes, size);
  *(unsigned *)total += size;
  return UNQLITE_OK;
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  static char text[sizeof script + 16];
  snprintf(text, sizeof text, script, random_below(1u << 30));
  unqlite *database;
  unqlite_vm *machine;
  unsigned printed = 0;
  require(!unqlite_open(&database, ":mem:", UNQLITE_OPEN_IN_MEMORY), "the database opens");
  require(!unqlite_compile(database, text, -1, &machine), "the script compiles");
  unqlite_vm_config(machine, UNQLITE_VM_CONFIG_OUTPUT, consume, &printed);
  require(!unqlite_vm_exec(machine) && printed > 2000, "the script runs to its end");
  print_checksum();
}
