// For AArch64 with SME. Each vector instruction must run in the mode that it was selected for.
typedef int lanes __attribute__((vector_size(16)));
void in_mode(lanes, lanes, lanes) __arm_streaming;
void out_of_mode(lanes, lanes, lanes);

void enter(lanes x) { in_mode(x, x + x, (lanes){0}); }
void leave(lanes x) __arm_streaming { out_of_mode(x, x, x); }
