#include "devices/cpu/scattering.h"

#include <algorithm>
#include <cstring>

#include "devices/cpu/gathering.h"

namespace weft::cpu {

Scattering::Scattering(const Scatter& scatter, const Site& site)
    : negative_(scatter.negative),
      base_(site.operand_address(0)),
      indices_(site.operand_address(1)),
      result_(site.result_address()),
      size_(site.result().dims[0]),
      inner_(site.result().dims[1]),
      count_(site.operand(1).count()),
      row_bytes_(inner_ * int64_t(size_of(site.result().dtype))),
      combine_(exact_loops(scatter.combine, site.result().dtype).scatter) {}

void Scattering::run(const Frame& frame, absl::FunctionRef<void(const Share&)> update) const {
  check_indices(frame.at<int64_t>(indices_), count_, size_, negative_);
  std::byte *const result = frame.at(result_), *const base = frame.at(base_);
  // Passing over another thread's short row costs as much as updating it.
  const int64_t shared_rows = (result != base ? size_ : 0) + (row_bytes_ >= 128 ? count_ : 0);
  const int threads = threads_for(0.02 * double(shared_rows * row_bytes_), frame.threads);
  parallel_for(threads, size_, [&](int64_t first, int64_t last, int thread) {
    if (result != base)
      std::memcpy(result + first * row_bytes_, base + first * row_bytes_,
                  (last - first) * row_bytes_);
    update({frame, first, last, thread});
  });
}

bool Scattering::concerns(const Share& share, int64_t first, int64_t count) const {
  const int64_t* const indices = share.frame.at<int64_t>(indices_) + first;
  return std::any_of(indices, indices + count,
                     [&](int64_t index) { return index >= share.first && index < share.last; });
}

void Scattering::apply(const Share& share, int64_t first, int64_t count,
                       const void* updates) const {
  combine_({share.frame.at(result_), share.first, share.last,
            share.frame.at<int64_t>(indices_) + first, updates, count, inner_});
}

Kernel compile(const Scatter& scatter, const Site& site) {
  return {[scattering = Scattering(scatter, site),
           updates = site.operand_address(2)](const Frame& frame) {
    scattering.run(frame, [&](const Scattering::Share& share) {
      scattering.apply(share, 0, scattering.count(), frame.at(updates));
    });
  }};
}

}  // namespace weft::cpu
