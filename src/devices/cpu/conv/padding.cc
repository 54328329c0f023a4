#include "devices/cpu/conv/padding.h"

#include <algorithm>

namespace weft::cpu {

Kernel compile_padding(int64_t top, int64_t left, const Site& site) {
  const Dims &in = site.operand(0).dims, &out = site.result().dims;
  const int64_t height = in[1], padded_height = out[1], lines = out[0] * out[1];
  const int64_t length = in[2] * in[3], padded_length = out[2] * out[3], before = left * in[3];
  const Address source = site.operand_address(0), target = site.result_address();
  return {[=](const Frame& frame) {
    parallel_for(threads_for(0.2 * double(lines * padded_length), frame.threads), lines,
                 [&](int64_t first, int64_t last, int) {
                   for (int64_t line = first; line < last; ++line) {
                     float *to = frame.at<float>(target) + line * padded_length, *const end =
                                                                                     to +
                                                                                     padded_length;
                     if (const int64_t row = line % padded_height - top; row >= 0 && row < height) {
                       const float* from =
                           frame.at<float>(source) + (line / padded_height * height + row) * length;
                       to = std::copy_n(from, length, std::fill_n(to, before, 0.0f));
                     }
                     std::fill(to, end, 0.0f);
                   }
                 });
  }};
}

}  // namespace weft::cpu
