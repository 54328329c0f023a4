#pragma once

// Which checkpoints a folder has, and how one is added to it.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

namespace weft {

std::filesystem::path checkpoint_prefix(const std::filesystem::path& folder, std::int64_t step);

// What the folder's list names, in the order of saving, whether or not the files are there.
std::vector<std::int64_t> listed_steps(const std::filesystem::path& folder);
// Those that have an index but are not listed, in ascending order, and then the listed ones.
std::vector<std::int64_t> known_steps(const std::filesystem::path& folder);

// Has `write` write the checkpoint, lists it as the latest, and deletes the listed ones that are
// then too old. Savers take turns, and each clears away what one that was killed has left.
void add_checkpoint(const std::filesystem::path& folder, std::int64_t step, int keep,
                    const std::function<void()>& write);

}  // namespace weft
