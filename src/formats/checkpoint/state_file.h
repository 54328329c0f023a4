#pragma once

// The text file "checkpoint", which lists the prefixes of a folder's checkpoints, the latest last.

#include <filesystem>
#include <string>
#include <vector>

namespace weft {

// None if there is no such file.
std::vector<std::string> read_checkpoint_names(const std::filesystem::path& folder);
void write_checkpoint_names(const std::filesystem::path& folder,
                            const std::vector<std::string>& names);

}  // namespace weft
