// Aligns mutated pieces of a random genome with Edlib, in each of its modes.
#include "edlib.h"
#include "workload.h"

#include <string>

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  for (int round = 0; round < 150; round++) {
    std::string genome, read;
    for (int count = 500 + random_below(5000); count > 0; count--) {
      genome += "ACGT"[random_below(4)];
      if (random_below(30))
        read += random_below(15) ? genome.back() : 'A';
    }
    auto settings = edlibNewAlignConfig(-1, EdlibAlignMode(round % 3), EDLIB_TASK_PATH, nullptr, 0);
    auto result = edlibAlign(read.data(), read.size(), genome.data(), genome.size(), settings);
    require(result.status == EDLIB_STATUS_OK, "the read aligns");
    add_to_checksum(result.editDistance);
    add_to_checksum(result.alignmentLength);
    edlibFreeAlignResult(result);
  }
  print_checksum();
}
