// Three classes are spilled, one after another.
#define EIGHT(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
#define EACH(F) EIGHT(F, 1) EIGHT(F, 2) EIGHT(F, 3) EIGHT(F, 4)
#define LOAD(n) __auto_type v##n = cells[n];
#define STORE(n) cells[n] = v##n;
#define PHASE(pointer) { __auto_type cells = pointer; EACH(LOAD) elsewhere(); EACH(STORE) } elsewhere();
typedef int Vector __attribute__((vector_size(16)));
void elsewhere(void);
void phases(volatile int *words, volatile double *reals, volatile Vector *vectors) {
  PHASE(words)
  PHASE(vectors)
  PHASE(reals)
}
