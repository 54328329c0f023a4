// A one-hot is a map, so that it fuses with its users. One that is left on its own is faster as a
// fill and a few stores.

#include <algorithm>

#include "devices/cpu/operation.h"
#include "devices/cpu/strided.h"
#include "program/passes/passes.h"

namespace weft::cpu {
namespace {

// With fewer classes, comparing each element is as fast.
constexpr int64_t min_depth = 8;

// The operands are labels [outer, inner], and the scalars for where they point and for elsewhere.
// The result is [outer, depth, inner].
template <class Label, class Element>
Kernel compile_one_hot(const Site& site) {
  const View &labels = site.operand(0), &result = site.result();
  const int64_t outer = result.dims[0], depth = result.dims[1], inner = result.dims[2];
  const Strides strides{labels.strides[0], labels.strides[1]};
  const Address source = site.operand_address(0), on = site.operand_address(1),
                off = site.operand_address(2), target = site.result_address();
  // What has just been filled is still in the cache.
  const int64_t batch = ceil_div((1 << 18) / sizeof(Element), depth * inner);
  const double nanoseconds = 0.02 * double(result.count() * sizeof(Element));
  return {[=](const Frame& frame) {
    parallel_for(threads_for(nanoseconds, frame.threads), outer,
                 [&](int64_t row, int64_t last, int) {
                   const Label* const all = frame.at<Label>(source);
                   const Element mark = *frame.at<Element>(on);
                   Element* out = frame.at<Element>(target) + row * depth * inner;
                   while (row < last) {
                     const int64_t end = std::min(row + batch, last);
                     copy_matrix(frame.at(off), {0, 0}, out, {0, 1}, 1, (end - row) * depth * inner,
                                 sizeof(Element));
                     for (; row < end; ++row, out += depth * inner) {
                       for (int64_t i = 0; i < inner; ++i) {
                         const int64_t label = all[row * strides.row + i * strides.column];
                         if (label >= 0 && label < depth) out[label * inner + i] = mark;
                       }
                     }
                   }
                 });
  }};
}

Kernel compile_any_one_hot(const Site& site, const EpiloguePlan&) {
  return visit_size(size_of(site.result().dtype), [&]<class Element>(Element) {
    return site.operand(0).dtype == i32 ? compile_one_hot<std::int32_t, Element>(site)
                                        : compile_one_hot<int64_t, Element>(site);
  });
}

class OneHotFinder {
 public:
  explicit OneHotFinder(Program& program) : program_(program), writers_(program.buffers.size()) {}

  // Whether it found any.
  bool run() {
    bool has_found = false;
    for (Instruction& instruction : program_.instructions) {
      has_found |= replace(instruction);
      for (const View& result : instruction.results) writers_[result.buffer] = &instruction;
    }
    return has_found;
  }

 private:
  // Null unless the instruction is a flat map whose one result is `fn` of earlier steps.
  static const Map::Step* last_step(const Instruction& instruction, Fn fn) {
    const Map* map = std::get_if<Map>(&instruction.primitive);
    if (!map || map->stored.size() != 1 || !map->is_flat()) return nullptr;
    const Map::Step& step = map->steps[map->stored[0]];
    return step.action == Map::Action::apply && step.fn == fn ? &step : nullptr;
  }

  static std::optional<View> loaded_by(const Instruction& instruction, int number) {
    const Map::Step& step = std::get<Map>(instruction.primitive).steps[number];
    if (step.action != Map::Action::load) return std::nullopt;
    return collapsed(instruction.operands[step.arguments[0]]);
  }

  // Whether the first `depth` integers of the view's buffer are 0, 1, 2 and so on.
  bool counts_up(const View& view, int64_t depth) const {
    if (view.offset != 0 || (view.dtype != i32 && view.dtype != i64) || depth > INT32_MAX)
      return false;
    if (const Tensor& constant = program_.buffers[view.buffer].value) {
      return constant.dtype() == view.dtype && constant.count() == depth &&
             to_ints(constant) == first_axes(int(depth));
    }
    const Instruction* writer = writers_[view.buffer];
    if (!writer || writer->results[0].dtype != view.dtype) return false;
    if (std::holds_alternative<Iota>(writer->primitive)) return true;
    const Map::Step* cast = last_step(*writer, Fn::cast);
    const std::optional<View> wide = cast ? loaded_by(*writer, cast->arguments[0]) : std::nullopt;
    return wide && wide->dtype == i64 && view.dtype == i32 && is_dense(*wide) &&
           counts_up(*wide, depth);
  }

  // As [outer, depth, inner], if the labels repeat along the axis on which the classes count up.
  std::optional<View> labels_beside(const View& classes, const View& labels) const {
    const Axes& strides = classes.strides;
    const std::size_t axis = std::ranges::find(strides, 1) - strides.begin();
    if (axis == strides.size() || std::ranges::count(strides, 0) + 1 != std::ssize(strides))
      return std::nullopt;
    const int64_t depth = classes.dims[axis];
    std::optional<View> table =
        reshaped(labels, {product(classes.dims, 0, axis), depth, product(classes.dims, axis + 1)});
    if (depth < min_depth || !table || table->strides[1] != 0 || !counts_up(classes, depth))
      return std::nullopt;
    return table;
  }

  bool replace(Instruction& instruction) const {
    const Map::Step* choice = last_step(instruction, Fn::select);
    if (!choice || size_of(choice->dtype) > sizeof(int64_t)) return false;
    const Map::Step& test = std::get<Map>(instruction.primitive).steps[choice->arguments[0]];
    if (test.action != Map::Action::apply || test.fn != Fn::equal) return false;
    const auto x = loaded_by(instruction, test.arguments[0]),
               y = loaded_by(instruction, test.arguments[1]),
               on = loaded_by(instruction, choice->arguments[1]),
               off = loaded_by(instruction, choice->arguments[2]);
    if (!x || !y || !on || !off || on->strides != Axes{0} || off->strides != Axes{0}) return false;
    std::optional<View> labels = labels_beside(*y, *x);
    if (!labels) labels = labels_beside(*x, *y);
    if (!labels) return false;

    View& result = instruction.results[0];
    result = dense_view(result.buffer, result.dtype, labels->dims);
    labels->dims.erase(labels->dims.begin() + 1);
    labels->strides.erase(labels->strides.begin() + 1);
    instruction.operands = {*labels, *on, *off};
    const Operation operation{{.name = "one-hot", .is_named_in_full = true}, compile_any_one_hot};
    instruction.primitive = Native{std::make_shared<Operation>(operation)};
    return true;
  }

  Program& program_;
  std::vector<const Instruction*> writers_;
};

}  // namespace

void fill_one_hots(Program& program) {
  if (OneHotFinder(program).run()) remove_dead_code(program);
}

}  // namespace weft::cpu
