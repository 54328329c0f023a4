#include <cstring>

#include "devices/cpu/kernel.h"
#include "devices/cpu/map/tiles.h"

namespace weft::cpu {

Kernel compile(const Scan& scan, const Site& site) {
  const View& table = site.result();
  const int64_t outer = table.dims[0], size = table.dims[1], inner = table.dims[2];
  const int64_t row_bytes = inner * int64_t(size_of(table.dtype));
  const ExactLoops loops = exact_loops(scan.combine, table.dtype);
  const Address source = site.operand_address(0), target = site.result_address();
  return {[=](const Frame& frame) {
    const int threads = threads_for(double(outer * size * inner), frame.threads);
    parallel_for(threads, outer, [&](int64_t first, int64_t last, int) {
      const std::byte* in = frame.at(source) + first * size * row_bytes;
      std::byte* out = frame.at(target) + first * size * row_bytes;
      if (inner == 1) return loops.scan(in, out, last - first, size);
      for (int64_t row = 0; row < (last - first) * size; ++row, in += row_bytes, out += row_bytes) {
        if (row % size == 0) {
          std::memcpy(out, in, row_bytes);
        } else {
          loops.apply({{out - row_bytes, in}, out, inner});
        }
      }
    });
  }};
}

}  // namespace weft::cpu
