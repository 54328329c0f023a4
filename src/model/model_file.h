#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "proto/weft/saved_model.pb.h"

namespace weft {

inline constexpr char saved_model_file[] = "saved_model.pb";
inline constexpr char variables_prefix[] = "variables/variables";
inline constexpr char assets_folder[] = "assets";
inline constexpr char main_op_collection[] = "saved_model_main_op";

struct ModelFile {
  // For a GraphDef, only its `graph_def` is set.
  proto::MetaGraphDef meta_graph;
  // The SavedModel's folder, or the one that the file is in. Absolute.
  std::filesystem::path folder;
  bool is_saved_model = false;
};

// Reads a SavedModel, a MetaGraph or a GraphDef, binary or text. Of a file that is none of them,
// the error says what it is.
ModelFile read_model_file(const std::filesystem::path& path, const std::vector<std::string>& tags);

}  // namespace weft
