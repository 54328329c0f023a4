#pragma once

#include <cstddef>
#include <filesystem>

namespace weft {

// The lowest limit of the control groups that `membership` lists, and of those above them, as the
// tree at `root` has it. The largest size if there is none.
std::size_t cgroup_memory_limit(const std::filesystem::path& membership,
                                const std::filesystem::path& root);

}  // namespace weft
