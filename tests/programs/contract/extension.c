// For MIPS64, whose sign extension of a register LLVM calls a move.
void pause(void);

#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13)
#define LOAD(n) long x##n = cells[n];
#define NARROW(n) x##n = (int)x##n; pause();
#define WIDEN(n) cells[n] = x##n; x##n += cells[14];

void narrow(volatile long *cells) {
  EACH(LOAD)
  do {
    EACH(NARROW) EACH(WIDEN)
  } while (cells[15]);
}
