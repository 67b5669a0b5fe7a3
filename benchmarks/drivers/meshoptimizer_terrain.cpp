// Reorders, simplifies, packs and unpacks a hilly mesh with meshoptimizer.
#include "meshoptimizer.h"
#include "words.h"

#include <vector>

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  const unsigned side = 110, count = side * side, stride = 4 * sizeof(float);
  std::vector<float> points;
  std::vector<unsigned> corners;
  for (unsigned at = 0; at < count; at++) {
    float x = at % side, y = at / side;
    float height = (at % side % 17) * (at / side % 13) / 40.0f + random_fraction();
    points.insert(points.end(), {x, y, height, 1.0f});
    if (x + 1 < side && y + 1 < side)
      corners.insert(corners.end(), {at, at + 1, at + side, at + 1, at + side + 1, at + side});
  }
  size_t size = corners.size();
  meshopt_optimizeVertexCache(corners.data(), corners.data(), size, count);
  std::vector<unsigned> fewer(size);
  size_t left = meshopt_simplify(fewer.data(), corners.data(), size, points.data(), count, stride,
                                 size / 5, 0.05f, 0, nullptr);
  require(left < size / 2, "the mesh gets simpler");
  add_bytes_to_checksum(fewer.data(), left * sizeof(unsigned));

  std::vector<unsigned char> packed(meshopt_encodeVertexBufferBound(count, stride) +
                                    meshopt_encodeIndexBufferBound(size, count));
  std::vector<float> unpacked(points.size());
  size_t bytes =
      meshopt_encodeVertexBuffer(packed.data(), packed.size(), points.data(), count, stride);
  for (int round = 0; round < 40; round++)
    require(!meshopt_decodeVertexBuffer(unpacked.data(), count, stride, packed.data(), bytes) &&
                unpacked == points,
            "the vertices unpack");
  bytes = meshopt_encodeIndexBuffer(packed.data(), packed.size(), corners.data(), size);
  for (int round = 0; round < 10; round++)
    require(!meshopt_decodeIndexBuffer(fewer.data(), size, 4, packed.data(), bytes),
            "the triangles unpack");
  add_bytes_to_checksum(packed.data(), bytes);
  std::vector<short> normals(4 * count);
  for (int round = 0; round < 10; round++) {
    meshopt_encodeFilterOct(normals.data(), count, 8, 12, points.data());
    meshopt_decodeFilterOct(normals.data(), count, 8);
  }
  add_bytes_to_checksum(normals.data(), 8 * count);
  print_checksum();
}
