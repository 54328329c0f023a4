#include "program/passes/batching.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "core/dtypes.h"

namespace weft {
namespace {

constexpr int none = -1;
// Enough for a product to run at full speed, and few enough for its operands to stay in cache.
constexpr int64_t max_rows = 256;

View transposed(View matrix) {
  std::ranges::reverse(matrix.dims);
  std::ranges::reverse(matrix.strides);
  return matrix;
}

bool is_product(const Instruction& instruction) {
  return std::holds_alternative<Matmul>(instruction.primitive) &&
         instruction.operands[0].dims.size() == 2;
}

bool is_addition(const Instruction& instruction) {
  const Map* map = std::get_if<Map>(&instruction.primitive);
  return map && map->steps.size() == 3 && instruction.operands.size() == 2 &&
         map->steps[2].action == Map::Action::apply && map->steps[2].fn == Fn::add;
}

// The matrices whose rows an instruction sums over: a and b of a^T b, or one whose columns it
// totals. Empty for any other instruction.
std::vector<View> summed_matrices(const Instruction& instruction) {
  if (is_product(instruction))
    return {transposed(instruction.operands[0]), instruction.operands[1]};
  const Map* map = std::get_if<Map>(&instruction.primitive);
  if (!map || map->steps.size() != 2 || map->steps[1].extent != Map::Extent::column ||
      map->steps[1].fn != Fn::add)
    return {};
  const std::optional<View> table = reshaped(instruction.operands[0], {map->rows, map->columns});
  return table ? std::vector{*table} : std::vector<View>();
}

// The rows of all the parts as one matrix, if they are evenly spaced already.
std::optional<View> adjoined(const std::vector<View>& parts) {
  View whole = parts[0];
  if (whole.dims[0] == 1) whole.strides[0] = parts[1].offset - whole.offset;
  whole.dims[0] = 0;
  for (const View& part : parts) {
    if (part.buffer != whole.buffer || part.strides[1] != whole.strides[1] ||
        part.offset != whole.offset + whole.dims[0] * whole.strides[0] ||
        (part.dims[0] > 1 && part.strides[0] != whole.strides[0]))
      return std::nullopt;
    whole.dims[0] += part.dims[0];
  }
  return whole.strides[0] > 0 ? std::optional(whole) : std::nullopt;
}

class Batcher {
 public:
  explicit Batcher(Program& program)
      : program_(program),
        originals_(std::exchange(program.instructions, {})),
        buffers_(program.buffers.size()),
        is_batched_(originals_.size()) {
    for (int i = 0; i < std::ssize(originals_); ++i) {
      for (const View& result : originals_[i].results) buffers_[result.buffer].writer = i;
      for (const View& operand : originals_[i].operands) {
        Facts& facts = buffers_[operand.buffer];
        if (facts.reads++ == 0) facts.first_read = i;
        if (facts.writer != none)
          facts.is_bitcast |= operand.dtype != originals_[facts.writer].results[0].dtype;
      }
    }
  }

  void run() {
    find_sums();
    find_products();
    for (int i = 0; i < std::ssize(originals_); ++i) {
      origin_ = originals_[i].origin;
      if (const auto sum = sums_.find(i); sum != sums_.end()) {
        emit_sum(sum->second);
      } else if (const auto batch = batches_.find(i); batch != batches_.end()) {
        emit_batch(batch->second);
      } else if (!is_batched_[i]) {
        emit(std::move(originals_[i]));
      }
    }
  }

 private:
  struct Facts {
    int writer = none, first_read = INT32_MAX, reads = 0;
    bool is_bitcast = false;
    // Where its elements are, once it is part of a batch's result.
    int home = none;
    int64_t offset = 0;
  };
  // Additions that each take the one before, and a term of their own.
  struct Sum {
    View start;
    std::vector<int> terms, additions;
    int64_t rows = 0;
  };

  // The instruction that writes the view, if nothing else reads it.
  int private_writer(const View& view) const {
    const Facts& facts = buffers_[view.buffer];
    return facts.reads == 1 && !facts.is_bitcast && program_.is_whole(view) ? facts.writer : none;
  }

  bool are_alike(int term, int other) const {
    return originals_[term].primitive.index() == originals_[other].primitive.index() &&
           originals_[term].operands[0].dtype == originals_[other].operands[0].dtype &&
           originals_[term].results[0].dims == originals_[other].results[0].dims;
  }

  // Each sum waits in `sums_` at its latest addition.
  void find_sums() {
    for (int i = 0; i < std::ssize(originals_); ++i) {
      if (!is_addition(originals_[i])) continue;
      for (const int side : {1, 0}) {
        const int term = private_writer(originals_[i].operands[side]);
        const auto matrices =
            term == none ? std::vector<View>() : summed_matrices(originals_[term]);
        if (matrices.empty()) continue;
        const int64_t rows = matrices[0].dims[0];
        Sum sum{originals_[i].operands[1 - side]};
        const auto earlier = sums_.find(private_writer(sum.start));
        if (earlier != sums_.end() && earlier->second.rows + rows <= max_rows &&
            are_alike(term, earlier->second.terms[0]))
          sum = std::move(sums_.extract(earlier).mapped());
        sum.terms.push_back(term);
        sum.additions.push_back(i);
        sum.rows += rows;
        sums_[i] = std::move(sum);
        break;
      }
    }
    std::erase_if(sums_, [](const auto& entry) { return entry.second.terms.size() < 2; });
    for (const auto& [position, sum] : sums_) {
      for (const int term : sum.terms) is_batched_[term] = true;
      for (const int addition : sum.additions) is_batched_[addition] = true;
    }
  }

  void find_products() {
    absl::flat_hash_map<View, std::size_t> group_of;
    std::vector<std::vector<int>> groups;
    for (int i = 0; i < std::ssize(originals_); ++i) {
      if (is_batched_[i] || !is_product(originals_[i]) || result_of(i).is_bitcast) continue;
      const auto [found, is_new] = group_of.try_emplace(originals_[i].operands[1], groups.size());
      if (is_new) groups.emplace_back();
      groups[found->second].push_back(i);
    }
    for (std::span<const int> products : groups) {
      while (!products.empty()) products = products.subspan(take_batch(products));
    }
  }

  Facts& operand_of(int product) { return buffers_[originals_[product].operands[0].buffer]; }
  Facts& result_of(int product) { return buffers_[originals_[product].results[0].buffer]; }

  // Some of the first products run together: at the first's place if their operands are ready
  // there, or at the last's if no result is needed before. Returns how many.
  std::size_t take_batch(std::span<const int> products) {
    std::size_t early = 0, late = 0;
    int64_t rows = 0;
    int first_read = INT32_MAX;
    for (std::size_t i = 0; i < products.size() && (early == i || late == i); ++i) {
      rows += originals_[products[i]].operands[0].dims[0];
      if (rows > max_rows) break;
      early += early == i && operand_of(products[i]).writer < products[0];
      late += late == i && products[i] < first_read;
      first_read = std::min(first_read, result_of(products[i]).first_read);
    }
    const std::size_t count = std::max(early, late);
    if (count < 2) return 1;
    const int position = early == count ? products[0] : products[count - 1];
    for (const int product : products.first(count)) {
      batches_[position].push_back(product);
      is_batched_[product] = true;
      result_of(product).writer = position;
      operand_of(product).first_read = std::min(operand_of(product).first_read, position);
    }
    return count;
  }

  View temporary(DType dtype, const Dims& dims) {
    program_.buffers.push_back({.bytes = product(dims) * size_of(dtype)});
    buffers_.emplace_back();
    return dense_view(static_cast<int>(buffers_.size()) - 1, dtype, dims);
  }

  void relocate(View& view) const {
    const Facts& facts = buffers_[view.buffer];
    if (facts.home == none) return;
    view.offset += facts.offset;
    view.buffer = facts.home;
  }

  void emit(Instruction instruction) {
    for (View& operand : instruction.operands) relocate(operand);
    program_.instructions.push_back(std::move(instruction));
  }

  View stacked(std::vector<View> parts) {
    for (View& part : parts) relocate(part);
    if (const std::optional<View> whole = adjoined(parts)) return *whole;
    const auto [found, is_new] = stacks_.try_emplace(parts);
    if (!is_new) return found->second;
    int64_t rows = 0;
    for (const View& part : parts) rows += part.dims[0];
    View target = found->second = temporary(parts[0].dtype, {rows, parts[0].dims[1]});
    std::vector<View> targets;
    for (const View& part : parts) {
      target.dims = part.dims;
      targets.push_back(target);
      target.offset += part.count();
    }
    emit({Copy(), std::move(parts), std::move(targets), origin_});
    return found->second;
  }

  void emit_batch(const std::vector<int>& products) {
    std::vector<View> parts;
    for (const int product : products) parts.push_back(originals_[product].operands[0]);
    const View a = stacked(std::move(parts)), &b = originals_[products[0]].operands[1];
    const View result = temporary(originals_[products[0]].results[0].dtype, {a.dims[0], b.dims[1]});
    emit({Matmul(), {a, b}, {result}, origin_});
    int64_t offset = 0;
    for (const int product : products) {
      result_of(product).home = result.buffer;
      result_of(product).offset = offset;
      offset += originals_[product].results[0].count();
    }
  }

  // The last term grows to take in the others.
  void emit_sum(const Sum& sum) {
    Instruction term = originals_[sum.terms.back()], addition = originals_[sum.additions.back()];
    origin_ = term.origin;
    std::vector<std::vector<View>> parts(term.operands.size());
    for (const int position : sum.terms) {
      const std::vector<View> matrices = summed_matrices(originals_[position]);
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i].push_back(matrices[i]);
    }
    for (std::size_t i = 0; i < parts.size(); ++i) term.operands[i] = stacked(std::move(parts[i]));
    if (Map* map = std::get_if<Map>(&term.primitive)) {
      map->rows = sum.rows;
    } else {
      term.operands[0] = transposed(term.operands[0]);
    }
    addition.operands = {sum.start, term.results[0]};
    emit(std::move(term));
    emit(std::move(addition));
  }

  Program& program_;
  std::vector<Instruction> originals_;
  std::vector<Facts> buffers_;
  std::vector<bool> is_batched_;
  // By the position at which they run.
  std::map<int, Sum> sums_;
  std::map<int, std::vector<int>> batches_;
  absl::flat_hash_map<std::vector<View>, View> stacks_;
  int origin_ = 0;
};

}  // namespace

void batch_products(Program& program) { Batcher(program).run(); }

}  // namespace weft
