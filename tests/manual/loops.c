int any_equal(const char *a, const char *b, int count) {
  int found = 0;
  for (int i = 0; i < count; i++)
    found |= a[i] == b[i];
  return found;
}
