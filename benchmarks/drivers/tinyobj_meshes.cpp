// Reads a mesh of polygons, and cuts them into triangles.
#include "tiny_obj_loader.h"
#include "workload.h"

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  const unsigned vertices = 12000;
  std::string text;
  auto coordinate = [] {
    return " " + std::to_string(random_below(100)) + "." + std::to_string(random_below(100000));
  };
  for (unsigned count = 0; count < vertices; count++)
    for (const char *kind : {"\nv", "\nvn"})
      for (int axis = 0; axis < 3; axis++)
        text += (axis ? "" : kind) + coordinate();
  for (unsigned count = 0; count < vertices; count++) {
    text += count % 500 ? "\nf" : "\ng part\nf";
    for (unsigned corners = 3 + random_below(4); corners--;) {
      std::string index = std::to_string(1 + random_below(vertices));
      text += " " + index + "//" + index;
    }
  }
  tinyobj::ObjReader reader;
  require(reader.ParseFromString(text, ""), "the text is a mesh");
  for (float each : reader.GetAttrib().vertices)
    add_double_to_checksum(each);
  for (const tinyobj::shape_t &shape : reader.GetShapes())
    for (const tinyobj::index_t &corner : shape.mesh.indices)
      add_to_checksum(corner.vertex_index);
  print_checksum();
}
