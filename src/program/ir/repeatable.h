#pragma once

#include "program/ir/device.h"

namespace weft {

// An executable in host memory that can be launched many times for the price of once.
class RepeatableExecutable : public Executable {
 public:
  // Launches it up to `times` times, for as long as `goes_on` holds, which the program may write.
  virtual void repeat(std::span<std::byte* const> arguments, std::int64_t times,
                      const bool& goes_on) const = 0;
};

}  // namespace weft
