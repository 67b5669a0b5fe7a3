// Solves random cone programs with SCS, by conjugate gradients and for a fixed number of steps.
#include "scs.h"
#include "workload.h"

enum { Columns = 300, Linear = 300, Cones = 60, ConeSize = 5, PerColumn = 8 };
enum { Rows = Linear + Cones * ConeSize };

static void solve(void) {
  static double entries[Columns * PerColumn], b[Rows], c[Columns], x[Columns], y[Rows], s[Rows];
  static scs_int rows[Columns * PerColumn], starts[Columns + 1], sizes[Cones];
  for (int column = 0, at = 0; column < Columns; starts[++column] = at) {
    c[column] = random_fraction() - 0.5;
    for (int part = 0; part < PerColumn; part++, at++) {
      rows[at] = part * (Rows / PerColumn) + random_below(Rows / PerColumn);
      entries[at] = random_fraction() - 0.5;
    }
  }
  for (int row = 0; row < Rows; row++) // so that 0 lies inside every cone
    b[row] = row < Linear || (row - Linear) % ConeSize == 0 ? 2 : 0.5 * random_fraction();
  for (int cone = 0; cone < Cones; cone++)
    sizes[cone] = ConeSize;

  ScsMatrix matrix = {entries, rows, starts, Rows, Columns};
  ScsData data = {Rows, Columns, &matrix, NULL, b, c};
  ScsCone cones = {.l = Linear, .q = sizes, .qsize = Cones};
  ScsSolution solution = {x, y, s};
  ScsSettings settings;
  ScsInfo info;
  scs_set_default_settings(&settings);
  settings.verbose = settings.acceleration_lookback = 0;
  settings.max_iters = 100;
  require(scs(&data, &cones, &settings, &solution, &info) != SCS_FAILED, "the solver runs");
  add_double_to_checksum(info.pobj);
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  for (int count = 0; count < 8; count++)
    solve();
  print_checksum();
}
