#pragma once

#include <exception>

namespace weft {

// Thrown where loops cannot run in the way that is being tried: their length or a list's index
// depends on data, or they are too long. It is no fault of the graph's, and never reaches a user.
struct Declined : std::exception {};

inline void decline_unless(bool holds) {
  if (!holds) throw Declined();
}

}  // namespace weft
