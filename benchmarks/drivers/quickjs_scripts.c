// Runs a script of closures, objects, strings, regular expressions and big integers.
#include "quickjs.h"
#include "workload.h"

static const char SCRIPT[] =
    "let state = %u; const next = n => (state = state * 48271 %% 2147483647) %% n;"
    "const word = () => Array.from({length: 2 + next(7)}, () => 'etaoinsh'[next(8)]).join('');"
    "class Tree { constructor(key) { this.key = key; this.count = 1; }"
    "  add(key) { if (key == this.key) return this.count++;"
    "    const side = key < this.key ? 'left' : 'right';"
    "    this[side] ? this[side].add(key) : this[side] = new Tree(key); } }"
    "const words = Array.from({length: 5000}, word), tree = new Tree('m'), seen = new Map();"
    "for (const each of words) { tree.add(each); seen.set(each, (seen.get(each) || 0) + 1); }"
    "const text = words.sort((a, b) => a.length - b.length).join(' ');"
    "let sum = text.replace(/(e+|t[ao])\\w*?s/g, '$1').length + seen.size;"
    "sum += JSON.parse(JSON.stringify(tree)).count;"
    "const sieve = new Uint8Array(60000);"
    "for (let i = 2; i < sieve.length; i++)"
    "  if (!sieve[i]) { sum++; for (let j = i * i; j < sieve.length; j += i) sieve[j] = 1; }"
    "let big = 1n; for (let i = 1n; i < 1500n; i++) big *= i;"
    "sum + big.toString().length";

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  char script[sizeof SCRIPT + 16];
  int length = snprintf(script, sizeof script, SCRIPT, 1 + random_below(1000000));
  JSContext *context = JS_NewContext(JS_NewRuntime());
  JSValue result = JS_Eval(context, script, length, "script", JS_EVAL_TYPE_GLOBAL);
  int64_t sum;
  require(!JS_IsException(result) && !JS_ToInt64(context, &sum, result), "the script ends well");
  add_to_checksum(sum);
  print_checksum();
}
