// Partitions a grid with random weights, and orders it for elimination, with METIS.
#include "metis.h"
#include "workload.h"

#include "../GKlib/util.c" // as a unit, its object would have the name of the library's own util.c

enum { Side = 130, Vertices = Side * Side };

static idx_t starts[Vertices + 1], neighbours[4 * Vertices], weights[Vertices];
static idx_t parts[Vertices], inverse[Vertices];

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  for (int vertex = 0, at = 0; vertex < Vertices; starts[++vertex] = at) {
    static const int steps[] = {1, Side, Vertices - 1, Vertices - Side};
    for (int step = 0; step < 4; step++)
      neighbours[at++] = (vertex + steps[step]) % Vertices;
    weights[vertex] = 1 + random_below(4);
  }
  idx_t count = Vertices, constraints = 1, wanted = 24, cut;
  for (int method = 0; method < 2; method++) {
    int status = (method ? METIS_PartGraphKway : METIS_PartGraphRecursive)(
        &count, &constraints, starts, neighbours, weights, NULL, NULL, &wanted, NULL, NULL, NULL,
        &cut, parts);
    require(status == METIS_OK, "the graph is partitioned");
    add_to_checksum(cut);
  }
  require(METIS_NodeND(&count, starts, neighbours, NULL, NULL, parts, inverse) == METIS_OK,
          "the graph is ordered");
  for (int vertex = 0; vertex < Vertices; vertex++)
    add_to_checksum(parts[vertex]);
  print_checksum();
}
