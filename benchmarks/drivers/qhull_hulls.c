// Finds Delaunay triangulations and convex hulls of random points with Qhull.
#include "libqhull.h"
#include "workload.h"

static void find_hull(int dimensions, int count, char *command) {
  static coordT points[1 << 16];
  for (int at = 0; at < dimensions * count; at++)
    points[at] = random_fraction();
  require(!qh_new_qhull(dimensions, count, points, False, command, NULL, stderr), "it has a hull");
  add_to_checksum(qh num_facets);
  add_to_checksum(qh num_vertices);
  qh_freeqhull(qh_ALL);
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  find_hull(2, 10000, "qhull d Qt Qbb");
  find_hull(3, 2000, "qhull d Qt Qbb");
  find_hull(5, 1000, "qhull Qt");
  print_checksum();
}
