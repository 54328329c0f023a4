#include "core/wildcards.h"

#include <fnmatch.h>

namespace weft {

bool matches_wildcards(std::string_view pattern, const std::string& name) {
  std::string glob;
  for (const char letter : pattern) {
    if (letter == '\\' || letter == '[' || letter == '?') glob += '\\';
    glob += letter;
  }
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

}  // namespace weft
