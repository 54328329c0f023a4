#include "runtime/compile/scan_linking.h"

#include <algorithm>

#include "core/tensors.h"
#include "runtime/lower/declined.h"

namespace weft {
namespace {

using Is = ScanLoop::Requirement::Is;
using Use = Block::Use;

// Enough for a product to run at full speed, and few enough for its operands to stay in cache.
constexpr int64_t max_rows_at_once = 256;

class ScanLinker {
 public:
  ScanLinker(const ScanBlocks& scan, Linker& linker)
      : scan_(scan), loop_(scan.loop), linker_(linker) {
    for (const auto& [start, step, limit] : loop_.bounds)
      length_ = std::min(length_, (number(limit) - number({start})) * step);
    decline_unless(length_ > 0);
    for (const auto& [extent, is] : loop_.requirements) decline_unless(holds(number(extent), is));
  }

  void run() {
    std::vector<Passed::Life> lives;
    for (const ScanLoop::Invariant& invariant : loop_.invariants)
      lives.push_back(std::exchange(at(invariant.inside).life, Passed::Life::steady));
    start();
    const int64_t chunk = iterations_at_once();
    for (int64_t done = 0; done < length_; done += chunk) {
      count_ = std::min(chunk, length_ - done);
      first_ = loop_.is_backward ? length_ - done - count_ : done;
      if (scan_.lifted) add_lifted();
      add_body(done == 0);
      if (scan_.sunk) add_sunk(done == 0);
    }
    for (std::size_t i = lives.size(); i-- > 0;) at(loop_.invariants[i].inside).life = lives[i];
    finish();
  }

 private:
  // A stack, and where in it the rows of the iterations at hand begin.
  struct Rows {
    Passed stack;
    int64_t first;
  };

  Passed& at(Output value) const { return linker_[scan_.slots.at(value)]; }
  const Tensor& known(Output value) const { return *linker_[scan_.known.at(value)].known; }

  const Passed& stack(Output value) const {
    const Passed& found = linker_[scan_.stacks.at(value)];
    decline_unless(found.dims && !found.dims->empty());
    return found;
  }

  Dims row_dims(Output value) const { return subrange(*stack(value).dims, 1); }

  int64_t number(Extent extent) const {
    if (extent.counts_rows) return stack(extent.value).dims->front();
    const Tensor& value = known(extent.value);
    decline_unless(value.shape().rank() == 0);
    const int64_t integer = to_ints(value)[0];
    decline_unless(integer >= INT32_MIN && integer <= INT64_MAX / 2);
    return integer;
  }

  bool holds(int64_t number, Is is) const {
    switch (is) {
      case Is::zero: return number == 0;
      case Is::one: return number == 1;
      case Is::last_position: return number == length_ - 1;
      case Is::length: return number == length_;
      case Is::at_least_length: return number >= length_;
      case Is::no_limit_on_length: return number < 0 || number >= length_;
    }
    return false;
  }

  bool holds(const ScanLoop::Fit& fit) const {
    const Dims row = row_dims(fit.stack);
    if (fit.is_of_rows) return row == row_dims(fit.shape);
    const Dims sizes = to_ints(known(fit.shape));
    return known(fit.shape).shape().rank() == 1 ? std::ranges::equal(sizes, row, sizes_match)
                                                : sizes == Dims{dynamic};
  }

  void start() {
    for (const ScanLoop::State& state : loop_.states) {
      Passed& value = at(state.inside);
      if (state.is_row) value = linker_.window(value, subrange(*value.dims, 1), 0, 0);
    }
    for (const auto& [row, source, is_zeros] : loop_.reads) {
      if (is_zeros) at(row) = linker_.zeros(row.type().dtype, row_dims(source));
    }
    if (!scan_.fixed) return;
    linker_.compile(*scan_.fixed);
    linker_.launch();
  }

  void finish() {
    for (const auto& [start, step, last] : loop_.counters)
      at(last) =
          linker_.known(Tensor::scalar(number({start}) + step * length_).cast(last.type().dtype));
    for (const ScanLoop::Collected& list : loop_.collected) {
      // It only has a length.
      if (!list.is_stacked()) linker_[scan_.stacks.at(list.stack)] = linker_.zeros(u8, {length_});
    }
    for (const ScanLoop::Fit& fit : loop_.fits) decline_unless(holds(fit));
    for (const auto& [value, rows] : loop_.declared_sizes)
      decline_unless(number({value, true}) == rows);
    for (const auto& [node, value] : loop_.concat_nodes) {
      Dims dims = row_dims(value);
      decline_unless(!dims.empty());
      dims[0] *= number({value, true});
      Passed whole = stack(value);
      whole.dims = linker_.window(whole, std::move(dims), 0, 0).dims;
      at(output_of(*node)) = whole;
    }
  }

  static bool takes(const Block* block, const ScanLoop::Read& read) {
    return block && !read.is_zeros &&
           std::ranges::count(block->inputs, read.row, &Block::Port::value) > 0;
  }

  int64_t iterations_at_once() const {
    if (!scan_.lifted && !scan_.sunk) return length_;
    int64_t rows = 1;
    for (const ScanLoop::Read& read : loop_.reads) {
      const Dims& dims = *stack(read.stack).dims;
      if (dims.size() > 1 && (takes(scan_.lifted, read) || takes(scan_.sunk, read)))
        rows = std::max(rows, dims[1]);
    }
    return ceil_div(max_rows_at_once, rows);
  }

  // Each iteration's row in turn.
  Passed moving(const Rows& rows) const {
    const Dims dims = subrange(*rows.stack.dims, 1);
    const int64_t size = product(dims);
    return loop_.is_backward
               ? linker_.window(rows.stack, dims, (rows.first + count_ - 1) * size, -size)
               : linker_.window(rows.stack, dims, rows.first * size, size);
  }

  // The matrices of all these iterations, as one.
  Passed tall(const Rows& rows) const {
    Dims dims = subrange(*rows.stack.dims, 1);
    decline_unless(dims.size() >= 2);
    const int64_t size = product(dims);
    dims[0] *= count_;
    return linker_.window(rows.stack, std::move(dims), rows.first * size, 0);
  }

  Dims untall(const Dims& dims, int64_t rows) const { return {rows, dims[0] / count_, dims[1]}; }

  const CompiledBlock& compile_tall(const Block& block) const {
    for (const ScanLoop::Read& read : loop_.reads) {
      if (takes(&block, read)) at(read.row) = tall({stack(read.stack), first_});
    }
    return linker_.compile(block);
  }

  void add_lifted() {
    const CompiledBlock& lifted = compile_tall(*scan_.lifted);
    std::vector<int> outputs;
    for (std::size_t i = 0; i < lifted.results.size(); ++i) {
      const CompiledBlock::Result& result = lifted.results[i];
      const Passed all = linker_.temporary(result.dtype, untall(result.dims, count_));
      outputs.push_back(all.storage);
      linker_[scan_.lifted->outputs[i].slot] = moving({all, 0});
    }
    linker_.repeat(1, outputs);
  }

  void add_body(bool is_first) {
    for (const ScanLoop::Read& read : loop_.reads) {
      if (!read.is_zeros) at(read.row) = moving({stack(read.stack), first_});
    }
    const CompiledBlock& body = linker_.compile(*scan_.body);
    std::vector<Rows> homes;
    std::vector<int> outputs;
    for_sunk_.clear();
    for (std::size_t i = 0; i < body.results.size(); ++i) {
      const CompiledBlock::Result& row = body.results[i];
      const Block::Port& port = scan_.body->outputs[i];
      if (port.use == Use::known) {
        linker_[port.slot] = linker_.known(row.tensor);
        continue;
      }
      const bool is_kept = i < scan_.kept_outputs, keeps_last = port.use == Use::fresh;
      if (row.index == std::ssize(homes)) {
        const int64_t length = keeps_last ? 1 : is_kept ? length_ : count_;
        const Passed all = is_kept && !is_first
                               ? linker_[port.slot]
                               : linker_.temporary(row.dtype, joined({{length}, row.dims}));
        homes.push_back({all, is_kept ? first_ : 0});
        outputs.push_back(keeps_last ? all.storage : moving(homes.back()).storage);
      }
      if (is_kept) {
        linker_[port.slot] = homes[row.index].stack;
      } else {
        for_sunk_.emplace_back(port.slot, tall(homes[row.index]));
      }
    }
    linker_.repeat(count_, outputs);
  }

  void add_sunk(bool is_first) {
    for (auto& [slot, value] : for_sunk_) std::swap(linker_[slot], value);
    const CompiledBlock& sunk = compile_tall(*scan_.sunk);
    std::vector<int> outputs;
    for (std::size_t i = 0; i < sunk.results.size(); ++i) {
      const CompiledBlock::Result& result = sunk.results[i];
      Passed& all = linker_[scan_.sunk->outputs[i].slot];
      if (is_first) all = linker_.temporary(result.dtype, untall(result.dims, length_));
      outputs.push_back(tall({all, first_}).storage);
    }
    linker_.repeat(1, outputs);
    for (auto& [slot, value] : for_sunk_) linker_[slot] = value;
  }

  const ScanBlocks& scan_;
  const ScanLoop& loop_;
  Linker& linker_;
  int64_t length_ = INT64_MAX;
  // The rows of the iterations at hand.
  int64_t first_ = 0, count_ = 0;
  // By slot, what the body has left for the sunk products.
  std::vector<std::pair<int, Passed>> for_sunk_;
};

}  // namespace

void link_scan(const ScanBlocks& scan, Linker& linker) { ScanLinker(scan, linker).run(); }

}  // namespace weft
