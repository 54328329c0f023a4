#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/tensor.h"

#pragma GCC visibility push(default)
namespace weft {

// The value of one of an op's attributes, as `apply` takes it. Immutable, and cheap to copy.
class Attr {
 public:
  Attr(bool value);
  Attr(int value);
  Attr(std::int64_t value);
  Attr(double value);
  Attr(const char* value);
  Attr(std::string value);
  Attr(DType value);
  Attr(Shape value);
  Attr(Tensor value);
  Attr(Dims values);
  Attr(std::vector<float> values);
  Attr(std::vector<std::string> values);
  Attr(std::vector<DType> values);
  Attr(std::vector<Shape> values);

 private:
  friend struct AttrAccess;
  struct Holder;
  explicit Attr(std::shared_ptr<const Holder> holder);

  std::shared_ptr<const Holder> holder_;
};

using Attrs = std::vector<std::pair<std::string, Attr>>;

}  // namespace weft
#pragma GCC visibility pop
