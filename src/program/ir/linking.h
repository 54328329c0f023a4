#pragma once

// Compiled programs in a row, as one executable.

#include <memory>
#include <span>
#include <vector>

namespace weft {

class Executable;

struct Linking {
  // Where an argument of a launch is: in an argument of the whole, or in the arena.
  struct Place {
    static constexpr int arena = -1;

    int argument = arena;
    std::size_t offset = 0;
    // How many bytes it moves on by, each time that the launch is repeated.
    std::ptrdiff_t step = 0;
  };

  struct Launch {
    // One of the same device's, which is not itself linked.
    std::shared_ptr<const Executable> executable;
    // Its arguments are this many of `places`, after those of the launches before it.
    std::size_t place_count = 0;
    // The origin in the whole of each of its own, and last of any others. They must outlive it.
    std::span<const int> origins;
    std::int64_t times = 1;
  };

  std::vector<Launch> launches;
  std::vector<Place> places;
  std::size_t arena_bytes = 0;
};

}  // namespace weft
