#include "formats/checkpoint/state_file.h"

#include "formats/files.h"
#include "formats/proto_file.h"
#include "proto/weft/checkpoint.pb.h"

namespace weft {
namespace {

constexpr char file_name[] = "checkpoint";

}  // namespace

std::vector<std::string> read_checkpoint_names(const std::filesystem::path& folder) {
  if (std::error_code error; !exists(folder / file_name, error) && !error) return {};
  proto::CheckpointState state;
  read_proto(folder / file_name, "list of checkpoints", state);
  std::vector<std::string> names(state.all_model_checkpoint_paths().begin(),
                                 state.all_model_checkpoint_paths().end());
  std::erase(names, state.model_checkpoint_path());
  if (!state.model_checkpoint_path().empty()) names.push_back(state.model_checkpoint_path());
  return names;
}

void write_checkpoint_names(const std::filesystem::path& folder,
                            const std::vector<std::string>& names) {
  std::string text = names.empty() ? "" : cat("model_checkpoint_path: ", quote(names.back()), '\n');
  for (const std::string& name : names)
    text += cat("all_model_checkpoint_paths: ", quote(name), '\n');
  replace_file(folder / file_name, text);
}

}  // namespace weft
