#include "devices/cpu/conv/padding.h"

#include <cstring>

#include "devices/cpu/conv/geometry.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {

Kernel compile_padding(const Dims& corner, int64_t groups, const Site& site) {
  const Dims ones(corner.size(), 1);
  const Geometry geometry({ones, ones, ones, corner}, site.operand(0).dims, site.result().dims);
  const auto bytes = int64_t(size_of(site.result().dtype));
  const int64_t given = geometry.channels * bytes, pixel = geometry.filters * bytes;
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
        const std::byte* const pixels = frame.at(source) + from * width.input * given;
        std::memset(to, 0, given == pixel ? before : before + length);
        if (given == pixel) {
          std::memcpy(to + before, pixels, length);
        } else {
          copy_matrix(pixels, {given / groups, 1}, to + before, {pixel / groups, 1},
                      width.input * groups, given / groups, 1);
        }
        std::memset(to + before + length, 0, padded - before - length);
      }
    };
    parallel_for(threads_for(0.05 * double(lines * padded), frame.threads), lines, fill);
  }};
}

}  // namespace weft::cpu
