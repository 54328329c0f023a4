#include <algorithm>

#include "devices/cpu/kernel.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {
namespace {

// One operand's copy, as blocks of the matrices on its last two axes.
class Part {
 public:
  Part(const Site& site, int index)
      : from_(site.operand(index)),
        to_(site.result(index)),
        source_(site.address(from_)),
        target_(site.address(to_)),
        element_bytes_(int64_t(size_of(from_.dtype))) {
    collapse_together(from_, to_);
    if (from_.dims.size() == 1) {
      for (View* view : {&from_, &to_}) {
        view->dims.insert(view->dims.begin(), 1);
        view->strides.insert(view->strides.begin(), 0);
      }
    }
    const std::size_t rank = from_.dims.size();
    // In a transpose, each matrix spans the axes that are contiguous on either side.
    const std::size_t contiguous = std::ranges::find(from_.strides, 1) - from_.strides.begin();
    const bool transposes = contiguous < rank - 1 && from_.strides.back() != 0;
    if (transposes) {
      for (Axes* dims : {&from_.dims, &from_.strides, &to_.dims, &to_.strides})
        std::swap((*dims)[contiguous], (*dims)[rank - 2]);
    }
    constexpr int64_t block_elements = 8192;
    block_columns_ = std::min(
        from_.dims.back(),
        transposes ? round_up(block_elements / std::min<int64_t>(from_.dims[rank - 2], 128), 64)
                   : block_elements);
    block_rows_ = ceil_div(block_elements, block_columns_);
    row_blocks_ = ceil_div(from_.dims[rank - 2], block_rows_);
    column_blocks_ = ceil_div(from_.dims.back(), block_columns_);
    blocks_ = product(from_.dims, 0, rank - 2) * row_blocks_ * column_blocks_;
    nanoseconds_ = double(from_.count()) * (from_.strides.back() == 1 ? 0.1 : 0.4);
  }

  void run(const Frame& frame) const {
    if (frame.at(source_) == frame.at(target_)) return;
    parallel_for(threads_for(nanoseconds_, frame.threads), blocks_,
                 [&](int64_t first, int64_t last, int) {
                   if (row_blocks_ * column_blocks_ == 1) return copy_matrices(frame, first, last);
                   for (int64_t block = first; block < last; ++block) copy_block(frame, block);
                 });
  }

 private:
  // For small ones, finding where each starts would cost more than copying it.
  void copy_matrices(const Frame& frame, int64_t first, int64_t last) const {
    const std::size_t outer = from_.dims.size() - 2;
    const int64_t run = outer > 0 ? from_.dims[outer - 1] : 1;
    const auto step = [&](const View& view) {
      return outer > 0 ? view.strides[outer - 1] * element_bytes_ : 0;
    };
    const Strides in{from_.strides[outer], from_.strides.back()},
        out{to_.strides[outer], to_.strides.back()};
    while (first < last) {
      const std::byte* from = frame.at(source_) + offset_of(from_, outer, first) * element_bytes_;
      std::byte* to = frame.at(target_) + offset_of(to_, outer, first) * element_bytes_;
      for (const int64_t end = std::min(first - first % run + run, last); first < end;
           ++first, from += step(from_), to += step(to_))
        copy_matrix(from, in, to, out, from_.dims[outer], from_.dims.back(), element_bytes_);
    }
  }

  void copy_block(const Frame& frame, int64_t block) const {
    const std::size_t outer = from_.dims.size() - 2;
    const int64_t column = block % column_blocks_ * block_columns_;
    const int64_t row = block / column_blocks_ % row_blocks_ * block_rows_;
    const auto strides = [&](const View& view) {
      return Strides{view.strides[outer], view.strides.back()};
    };
    const auto start = [&](const View& view) {
      return element_bytes_ * (offset_of(view, outer, block / column_blocks_ / row_blocks_) +
                               row * strides(view).row + column * strides(view).column);
    };
    copy_matrix(frame.at(source_) + start(from_), strides(from_), frame.at(target_) + start(to_),
                strides(to_), std::min(block_rows_, from_.dims[outer] - row),
                std::min(block_columns_, from_.dims.back() - column), element_bytes_);
  }

  View from_, to_;
  Address source_, target_;
  int64_t element_bytes_;
  int64_t block_rows_, block_columns_, row_blocks_, column_blocks_, blocks_;
  double nanoseconds_;
};

}  // namespace

Kernel compile(const Copy&, const Site& site) {
  std::vector<Part> parts;
  for (int i = 0; i < std::ssize(site.instruction.operands); ++i) parts.emplace_back(site, i);
  return {[parts = std::move(parts)](const Frame& frame) {
    for (const Part& part : parts) part.run(frame);
  }};
}

}  // namespace weft::cpu
