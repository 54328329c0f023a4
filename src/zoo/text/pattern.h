#pragma once

// What finds places in valid UTF-8: a string, a class of characters, or a regular expression.

#include <absl/functional/function_ref.h>

#include <functional>
#include <string>
#include <string_view>

#include "zoo/text/unicode.h"

namespace weft::zoo::text {

using MatchSink = absl::FunctionRef<void(std::size_t begin, std::size_t end)>;
// Gives its matches from the left. They do not overlap, and may be empty.
using Pattern = std::function<void(std::string_view text, MatchSink sink)>;

Pattern literal(std::string wanted);
Pattern each_character(CharacterTest test);
// In Oniguruma's syntax, as tokenizer.json has it.
Pattern regex(std::string_view expression);

std::string replace_all(std::string_view text, const Pattern& pattern, std::string_view with);

}  // namespace weft::zoo::text
