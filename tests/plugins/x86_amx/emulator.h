extern struct amx_counts {
  long configurations, loads, stores, releases;
} amx_counts;
extern int amx_is_emulated;

void amx_forget(void); // what any callee may do to the tile unit
