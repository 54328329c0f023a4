#include "devices/cpu/map/middle_axis.h"

#include "devices/cpu/map/tiles.h"

namespace weft::cpu {

std::optional<Kernel> compile_middle_axis(const Map& map, const Site& site) {
  if (map.steps.size() != 2 || map.steps[1].extent != Map::Extent::column || map.stored.size() != 1)
    return std::nullopt;
  const View source = collapsed(site.operand(map.steps[0].arguments[0]));
  const auto bytes = int64_t(size_of(source.dtype));
  if (source.dims.size() != 3 || source.dims[0] != map.rows || source.strides[2] != 1 ||
      source.dims[2] * bytes > 2048)
    return std::nullopt;
  const auto combine = exact_loops(map.steps[1].fn, source.dtype).reduce_columns;
  return Kernel{[=, from = site.address(source), to = site.result_address()](const Frame& frame) {
    const int64_t size = source.dims[0], inner = source.dims[2];
    parallel_for(threads_for(0.05 * double(source.count()), frame.threads), source.dims[1],
                 [&](int64_t first, int64_t last, int) {
                   for (int64_t i = first; i < last; ++i)
                     combine(frame.at(from) + i * source.strides[1] * bytes, source.strides[0],
                             frame.at(to) + i * inner * bytes, size, inner);
                 });
  }};
}

}  // namespace weft::cpu
