#pragma once

#include <memory>

namespace weft {

// malloc maps blocks of this size anew each time, and faulting one in costs more than filling it.
inline constexpr std::size_t min_large_block_bytes = 32 << 20;

// Huge pages where the kernel has them. Once a size has been freed and then asked for again, a few
// freed blocks of it are kept, until a size is asked for that is not at hand. The kernel may take
// their pages meanwhile. Null if there is no memory.
std::shared_ptr<void> allocate_large_block(std::size_t bytes);

}  // namespace weft
