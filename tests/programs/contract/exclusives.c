// Loops of an exclusive load and store, among more values than there are registers.
#define SIX(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5)
#define EACH(F) SIX(F, 1) SIX(F, 2) SIX(F, 3) SIX(F, 4) SIX(F, 5) SIX(F, 6)
#define LOAD(n) unsigned v##n = cells[n] + n * 977;
#define STORE(n) cells[n] = v##n + seen;
void update(volatile unsigned *cells, unsigned *shared, int rounds) {
  EACH(LOAD)
  unsigned seen = v10;
  do {
    if (__atomic_compare_exchange_n(shared, &seen, v11, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
      v12 ^= __atomic_fetch_nand(shared + 1, v13, __ATOMIC_ACQUIRE);
    v20 += __atomic_fetch_min(shared + 2, v21 + seen, __ATOMIC_RELAXED);
    EACH(STORE)
  } while (rounds--);
}
