#include "runtime/compile/scan_linking.h"

#include <algorithm>

#include "core/tensors.h"
#include "runtime/lower/declined.h"

namespace weft {
namespace {

// Enough for a product to run at full speed, and few enough for its result to stay in cache.
constexpr int64_t max_lifted_rows = 256;

class ScanLinker {
 public:
  ScanLinker(const ScanBlocks& scan, Linker& linker) : scan_(scan), linker_(linker) {
    for (const auto& [start, limit] : scan.bounds)
      length_ = std::min(length_, integer(limit) - integer(start));
    decline_unless(length_ > 0);
    for (const ScanBlocks::Read& read : scan.reads) {
      const Dims& dims = *linker[read.tensor].dims;
      decline_unless(!dims.empty() && dims[0] >= length_ && integer(read.start) == 0);
      require_fit(subrange(dims, 1), read.element_shape);
    }
  }

  void run() {
    std::vector<Passed::Life> lives;
    for (const int slot : scan_.invariants)
      lives.push_back(std::exchange(linker_[slot].life, Passed::Life::steady));
    const int64_t chunk = iterations_at_once();
    for (int64_t first = 0; first < length_; first += chunk) {
      const int64_t count = std::min(chunk, length_ - first);
      if (scan_.lifted) add_lifted(first, count);
      add_body(first, count);
    }
    for (std::size_t i = lives.size(); i-- > 0;) linker_[scan_.invariants[i]].life = lives[i];
  }

 private:
  int64_t integer(int slot) const {
    const Tensor& value = *linker_[slot].known;
    decline_unless(value.shape().rank() == 0);
    const int64_t number = to_ints(value)[0];
    decline_unless(number >= INT32_MIN && number <= INT64_MAX / 2);
    return number;
  }

  void require_fit(const Dims& row, int element_shape) const {
    const Tensor& declared = *linker_[element_shape].known;
    const Dims sizes = to_ints(declared);
    decline_unless(declared.shape().rank() == 1 ? std::ranges::equal(sizes, row, sizes_match)
                                                : sizes == Dims{dynamic});
  }

  bool is_lifted(const ScanBlocks::Read& read) const {
    return scan_.lifted && std::ranges::count(scan_.lifted->inputs, read.row, &Block::Port::slot);
  }

  int64_t iterations_at_once() const {
    int64_t iterations = length_;
    for (const ScanBlocks::Read& read : scan_.reads) {
      if (!is_lifted(read)) continue;
      const Dims& dims = *linker_[read.tensor].dims;
      decline_unless(dims.size() == 3 && dims[1] > 0);
      iterations = std::min(iterations, ceil_div(max_lifted_rows, dims[1]));
    }
    return iterations;
  }

  void add_lifted(int64_t first, int64_t count) {
    for (const ScanBlocks::Read& read : scan_.reads) {
      if (!is_lifted(read)) continue;
      const Passed& all = linker_[read.tensor];
      const Dims& dims = *all.dims;
      linker_[read.row] =
          linker_.window(all, {count * dims[1], dims[2]}, first * dims[1] * dims[2], 0);
    }
    linker_.compile(*scan_.lifted);
    linker_.launch();
    for (const Block::Port& output : scan_.lifted->outputs) {
      Passed& rows = linker_[output.slot];
      const Dims each{(*rows.dims)[0] / count, (*rows.dims)[1]};
      rows = linker_.window(rows, each, 0, product(each));
    }
  }

  void add_body(int64_t first, int64_t count) {
    for (const ScanBlocks::Read& read : scan_.reads) {
      const Passed& all = linker_[read.tensor];
      const int64_t size = product(*all.dims, 1);
      linker_[read.row] = linker_.window(all, subrange(*all.dims, 1), first * size, size);
    }
    const CompiledBlock& body = linker_.compile(*scan_.body);
    std::vector<int> outputs;
    for (std::size_t i = 0; i < scan_.collected.size(); ++i) {
      const CompiledBlock::Result& row = body.results[i];
      if (first == 0) add_stack(scan_.collected[i], row);
      const int64_t step = scan_.collected[i].keeps_last ? 0 : product(row.dims);
      outputs.push_back(linker_.window(stacks_[i], row.dims, first * step, step).storage);
    }
    linker_.repeat(count, outputs);
  }

  void add_stack(const ScanBlocks::Collected& list, const CompiledBlock::Result& row) {
    const int64_t length = list.keeps_last ? 1 : length_, size = integer(list.size);
    decline_unless(list.start == ScanBlocks::none ? size < 0 || size >= length
                                                  : size == length && integer(list.start) == 0);
    for (const int64_t declared : list.declared_sizes)
      decline_unless(declared < 0 || declared == length);
    for (const int shape : list.element_shapes) require_fit(row.dims, shape);
    stacks_.push_back(linker_.temporary(row.dtype, joined({{length}, row.dims})));
    for (const int slot : list.stacked) linker_[slot] = stacks_.back();
  }

  const ScanBlocks& scan_;
  Linker& linker_;
  int64_t length_ = INT64_MAX;
  std::vector<Passed> stacks_;
};

}  // namespace

void link_scan(const ScanBlocks& scan, Linker& linker) { ScanLinker(scan, linker).run(); }

}  // namespace weft
