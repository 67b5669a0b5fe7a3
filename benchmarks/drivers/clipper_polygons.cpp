// Intersects, joins and offsets random self-crossing polygons with Clipper.
#include "clipper.hpp"
#include "workload.h"

using namespace ClipperLib;

static Path random_polygon(int corners) {
  Path polygon(corners);
  for (IntPoint &corner : polygon) {
    corner.X = random_below(100000);
    corner.Y = random_below(100000);
  }
  return polygon;
}

static void add_paths_to_checksum(const Paths &paths) {
  for (const Path &path : paths)
    add_double_to_checksum(Area(path));
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  const ClipType operations[] = {ctIntersection, ctUnion, ctDifference, ctXor};
  for (int round = 0; round < 48; round++) {
    Clipper clipper;
    clipper.AddPath(random_polygon(50), ptSubject, true);
    clipper.AddPath(random_polygon(50), ptClip, true);
    Paths clipped, grown;
    PolyFillType fill = round % 3 ? pftNonZero : pftEvenOdd;
    require(clipper.Execute(operations[round % 4], clipped, fill, fill), "clipping succeeds");
    add_paths_to_checksum(clipped);

    ClipperOffset offset(2.0, 20.0);
    offset.AddPaths(clipped, round % 2 ? jtRound : jtMiter, etClosedPolygon);
    offset.Execute(grown, 150.0);
    add_paths_to_checksum(grown);
  }
  print_checksum();
}
