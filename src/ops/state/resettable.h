#pragma once

#include "core/object.h"

namespace weft {

// A table or a queue, as DestroyResourceOp sees it.
class Resettable : public Object {
 public:
  static constexpr const char* kind_name = "a variable, a table or a queue";

  // Drops the contents, and leaves it as it was when it was made.
  virtual void reset() = 0;
};

}  // namespace weft
