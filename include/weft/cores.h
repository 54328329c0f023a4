#pragma once

#pragma GCC visibility push(default)
namespace weft {

// The cores that the process's CPU set and its cgroup's quota allow: what `threads = 0` stands for.
int usable_cores();

}  // namespace weft
#pragma GCC visibility pop
