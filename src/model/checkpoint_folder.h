#pragma once

// Which checkpoints a folder has, and how one is added to it.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "formats/checkpoint/checkpoint.h"

namespace weft {

std::filesystem::path checkpoint_prefix(const std::filesystem::path& folder, std::int64_t step);

// What the folder's list names, in the order of saving, whether or not the files are there.
std::vector<std::int64_t> listed_steps(const std::filesystem::path& folder);
// Those that have an index but are not listed, in ascending order, and then the listed ones.
std::vector<std::int64_t> known_steps(const std::filesystem::path& folder);

// The error, if one of the checkpoint's files is missing or damaged.
std::optional<Error> damage_to(const std::filesystem::path& prefix);
// Hands the last checkpoint that is whole to `use`, and gives its step. Nothing if there is none;
// it throws if all are damaged.
using CheckpointUser =
    std::function<void(const std::filesystem::path& prefix, const CheckpointReader& checkpoint)>;
std::optional<std::int64_t> use_latest_whole(const std::filesystem::path& folder,
                                             const CheckpointUser& use);

// Has `write` write the checkpoint, lists it as the latest, and deletes the listed ones that are
// then too old. Savers take turns, and each clears away what one that was killed has left.
void add_checkpoint(const std::filesystem::path& folder, std::int64_t step, int keep,
                    const std::function<void()>& write);

}  // namespace weft
