#pragma once

// What people take for a model that weft can load, and what to do about each.

#include <filesystem>
#include <string>
#include <string_view>

namespace weft {

// Throws if the name or the first bytes show the file to be no graph.
void refuse_other_file(const std::filesystem::path& path, std::string_view bytes);
// For a folder that has no saved_model.pb.
[[noreturn]] void refuse_folder(const std::filesystem::path& folder);

// What to say of an XlaCallModule node.
std::string xla_advice();

}  // namespace weft
