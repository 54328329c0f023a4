#pragma once

// What a variant tensor holds. These are values: once a handle to one is shared, it never changes.

#include <cstdint>

#include "core/object.h"
#include "ops/control/persistent_array.h"

namespace weft {

// How deeply lists and optionals may hold one another.
inline constexpr int max_container_depth = 100;

struct Container : Object {
  static constexpr const char* kind_name = "a list, an optional or a ragged tensor";

  // Sets an element. One that is itself a container must not nest too deeply.
  void put(std::int64_t index, Tensor element);

  std::int64_t size = 0;
  PersistentArray elements;
  int depth = 1;
};

struct ListValue final : Container {
  static constexpr const char* kind_name = "a list";
  const char* kind() const override { return kind_name; }

  DType dtype = DType::unknown;
  // Every element fits it.
  Shape element_shape = Shape::unknown();
  // What pushing may not exceed, or -1.
  std::int64_t max_size = -1;
};

// Its elements are the components of its value.
struct OptionalValue final : Container {
  static constexpr const char* kind_name = "an optional";
  const char* kind() const override { return kind_name; }

  bool has_value = false;
};

// Its one element is its values.
struct RaggedValue final : Container {
  static constexpr const char* kind_name = "a ragged tensor";
  const char* kind() const override { return kind_name; }

  Tensor values() const { return elements.get(0); }

  // Where the rows of each ragged axis start, outermost first.
  std::vector<Dims> splits;
};

}  // namespace weft
