#pragma once

#include <string>

#include "graph/ir/node.h"

namespace weft {

// On the handle of a shard: the name of the whole, and its part of it as SaveV2 spells that.
inline constexpr char whole_name_hint[] = "_whole";
inline constexpr char slice_hint[] = "_slice";

// Such as "/job:ps/task:1". Empty if the node asks for no task.
std::string task_of(const Node& node);

}  // namespace weft
