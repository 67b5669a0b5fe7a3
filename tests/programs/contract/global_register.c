// For AArch64 with -ffixed-x20. A callee changes the register that the values were computed from.
typedef unsigned long word;
register word base __asm__("x20");
void rebase(void);
void show(word, word);

#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6)
#define DERIVE(n) word x##n = in[n], y##n = x##n << base;
#define SHOW(n) show(x##n, y##n + in[7]);

void twice(volatile word *in) {
  EACH(DERIVE) EACH(SHOW)
  rebase();
  EACH(SHOW)
}
