// Triangulates random points with Triangle, and refines the mesh until no angle is small.
#include "words.h"

#include "triangle.h"

static void mesh(char *switches, int count) {
  struct triangulateio in = {0}, out = {0};
  in.numberofpoints = count;
  in.pointlist = malloc(2 * count * sizeof(double));
  for (int at = 0; at < 2 * count; at++) // on a grid, many tests need exact arithmetic
    in.pointlist[at] = at % 16 < 2 ? random_below(64) / 64.0 : random_fraction();
  triangulate(switches, &in, &out, NULL);
  require(out.numberoftriangles > count, "there are triangles");
  add_to_checksum(out.numberofpoints);
  add_bytes_to_checksum(out.trianglelist, 3 * out.numberoftriangles * sizeof(int));
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  mesh("zQ", 40000);
  mesh("zQq28", 8000);
  print_checksum();
}
