#include "devices/cpu/conv/padding.h"

#include <cstring>

#include "devices/cpu/conv/geometry.h"

namespace weft::cpu {

Kernel compile_padding(const Dims& corner, const Site& site) {
  const Dims ones(corner.size(), 1);
  const Geometry geometry({ones, ones, ones, corner}, site.operand(0).dims, site.result().dims);
  const int64_t pixel = geometry.channels * int64_t(size_of(site.result().dtype));
  const Address source = site.operand_address(0), target = site.result_address();
  return {[=](const Frame& frame) {
    const Slide &depth = geometry.axes[0], &height = geometry.axes[1], &width = geometry.axes[2];
    const int64_t lines = geometry.batch * depth.output * height.output;
    const int64_t before = width.pad * pixel, length = width.input * pixel,
                  padded = width.output * pixel;
    const auto fill = [&](int64_t first, int64_t last, int) {
      for (int64_t line = first; line < last; ++line) {
        std::byte* const to = frame.at(target) + line * padded;
        const int64_t sheet = line / height.output, row = line % height.output - height.pad;
        const int64_t plane = sheet % depth.output - depth.pad;
        if (!depth.contains(plane) || !height.contains(row)) {
          std::memset(to, 0, padded);
          continue;
        }
        const int64_t from = (sheet / depth.output * depth.input + plane) * height.input + row;
        std::memset(to, 0, before);
        std::memcpy(to + before, frame.at(source) + from * length, length);
        std::memset(to + before + length, 0, padded - before - length);
      }
    };
    parallel_for(threads_for(0.05 * double(lines * padded), frame.threads), lines, fill);
  }};
}

}  // namespace weft::cpu
