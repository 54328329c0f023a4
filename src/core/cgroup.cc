#include "core/cgroup.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace weft {

std::size_t cgroup_memory_limit(const std::filesystem::path& membership,
                                const std::filesystem::path& root) {
  std::size_t least = std::numeric_limits<std::size_t>::max();
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // A number, the controllers and the group. Version 2 names no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const char* const file = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    for (std::filesystem::path group = fields[2];; group = group.parent_path()) {
      std::size_t limit = 0;
      if (std::ifstream(root / fields[1] / group.relative_path() / file) >> limit)
        least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace weft
