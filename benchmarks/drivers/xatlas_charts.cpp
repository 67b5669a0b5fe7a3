// Cuts a rough terrain into charts, and packs them into a texture atlas, with xatlas.
#include "workload.h"
#include "xatlas.h"

#include <vector>

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  constexpr uint32_t Side = 36;
  std::vector<float> positions;
  std::vector<uint32_t> corners;
  for (uint32_t at = 0; at < Side * Side; at++) {
    positions.insert(positions.end(),
                     {float(at % Side), float(at / Side), float(1.5 * random_fraction())});
    if (at % Side + 1 < Side && at / Side + 1 < Side)
      corners.insert(corners.end(), {at, at + 1, at + Side, at + 1, at + Side + 1, at + Side});
  }
  xatlas::MeshDecl mesh;
  mesh.vertexCount = Side * Side;
  mesh.vertexPositionData = positions.data();
  mesh.vertexPositionStride = 3 * sizeof(float);
  mesh.indexCount = corners.size();
  mesh.indexData = corners.data();
  mesh.indexFormat = xatlas::IndexFormat::UInt32;
  xatlas::Atlas *atlas = xatlas::Create();
  require(xatlas::AddMesh(atlas, mesh) == xatlas::AddMeshError::Success, "the mesh is valid");
  xatlas::PackOptions packing;
  packing.resolution = 256;
  xatlas::Generate(atlas, {}, packing);
  add_to_checksum(atlas->chartCount);
  for (uint32_t at = 0; at < atlas->meshes[0].vertexCount; at++)
    add_double_to_checksum(atlas->meshes[0].vertexArray[at].uv[0]);
  xatlas::Destroy(atlas);
  print_checksum();
}
