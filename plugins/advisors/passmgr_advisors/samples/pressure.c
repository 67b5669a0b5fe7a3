/* Functions with more live values than registers. pressure.pmlog records them:
 *
 *   passmgr run pressure.c --target x86_64-pc-linux-gnu --record all.pmlog -- -fno-unroll-loops
 *   passmgr log extract all.pmlog --no-module -o pressure.pmlog
 */

long step(long);
void report(long, long, long);

#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
#define LOAD(n) long v##n = state[n];
#define STORE(n) state[n] = v##n;
#define MIX(n) v##n = (v##n ^ carry) * (n + 3), carry += v##n;

void mix(long *state, const long *input, long count, long stride, long carry) {
  EACH(LOAD)
  for (long i = 0; i < count; i++) {
    carry += input[i * stride];
    EACH(MIX)
  }
  EACH(STORE)
}

void rare_calls(long *state, const long *input, long count, long limit, long carry) {
  EACH(LOAD)
  for (long i = 0; i < count; i++) {
    if (__builtin_expect(input[i] > limit, 0))
      report(i, v3, carry);
    carry ^= input[i];
    EACH(MIX)
  }
  EACH(STORE)
}

void two_phases(long *state, long first, long second) {
  EACH(LOAD)
  for (long i = 0; i < first; i++)
    v0 += step(v1 + i), v1 ^= v2 * v3, v2 += v0 >> (v3 & 7);
  for (long i = 0; i < second; i++)
    for (long j = 0; j < first; j++)
      v4 += step(v5 - j), v5 ^= v6 * v7, v8 += v9 / (v10 | 1), v11 -= v4 + i;
  EACH(STORE)
}

long interpret(long *state, const unsigned char *code) {
  EACH(LOAD)
  for (;;)
    switch (*code++) {
    case 0: v0 += v1 * v2; break;
    case 1: v3 = step(v4) + v5; break;
    case 2: v6 ^= v7 << (v8 & 31); break;
    case 3: report(v9, v10, v11); break;
    case 4: while (v1 < v9) v1 += v6 + 1, v10 += step(v1); break;
    case 5: v2 = v11 % (v0 | 1), v7 += v3; break;
    case 6: v4 -= v8, v5 += v10, v8 = v2 + v4; break;
    default: EACH(STORE) return v0;
    }
}
