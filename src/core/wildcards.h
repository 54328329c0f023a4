#pragma once

#include <string>
#include <string_view>

namespace weft {

// In `pattern`, only `*` is special, and stands for any text.
bool matches_wildcards(std::string_view pattern, const std::string& name);

}  // namespace weft
