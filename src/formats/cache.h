#pragma once

// Files that only save time. Trouble with them is no error: their content is made again.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

// `kind` is a folder of the cache, and `key` is all that decides the content.
std::optional<std::string> read_cached(std::string_view kind, std::string_view key);
void write_cached(std::string_view kind, std::string_view key, const std::string& content);
// Removes the oldest files of a kind until the others take no more than this.
void prune_cache(std::string_view kind, std::uintmax_t max_bytes);

}  // namespace weft
