#include <numeric>

#include "devices/cpu/kernel.h"

namespace weft::cpu {

Kernel compile(const Iota&, const Site& site) {
  return {[target = site.result_address(), count = site.result().count()](const Frame& frame) {
    std::iota(frame.at<int64_t>(target), frame.at<int64_t>(target) + count, int64_t{0});
  }};
}

}  // namespace weft::cpu
