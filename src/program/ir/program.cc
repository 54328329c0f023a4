#include "program/ir/program.h"

#include <algorithm>

namespace weft {

bool Map::is_flat() const {
  return std::ranges::all_of(steps, [](const Step& step) { return step.extent == Extent::cell; });
}

bool Program::is_whole(const View& view) const {
  return is_dense(view) && view.count() * size_of(view.dtype) == buffers[view.buffer].bytes;
}

}  // namespace weft
