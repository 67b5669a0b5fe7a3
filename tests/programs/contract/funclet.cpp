// A catch funclet returns to the runtime, which restores no register that the funclet set.
void risky();
long recover(long);
long guarded(long answer) {
  try {
    risky();
  } catch (long reason) {
    answer = recover(reason);
  }
  return recover(answer) + 1;
}
