#pragma once

// The ops that make, take or pass on references, and the resource ops that stand for them.

#include <string>
#include <string_view>

namespace weft {

struct ReferenceOp {
  enum class Kind {
    none,
    variable,
    update,         // Changes its variables, and gives a reference to the first.
    query,          // Takes a reference, and gives a value.
    forward,        // Such as RefSwitch.
    string_handle,  // Makes or uses a table or a queue, which a reference to a string names.
  };

  Kind kind = Kind::none;
  std::string replacement;
  // How many of the first inputs of an update or a query are references.
  int references = 1;
  // Whether the replacement calls the attribute "T" "dtype", and has no "use_locking".
  bool renames_type = false;
};

ReferenceOp reference_op(std::string_view name);

}  // namespace weft
