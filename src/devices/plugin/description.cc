#include "devices/plugin/description.h"

#include "program/ir/function_names.h"

namespace weft::plugin {
namespace {

using Names = std::pair<const char*, const char*>;

// The primitive's name, and its function's.
struct Namer {
  Names operator()(const Map&) const { return {"map", ""}; }
  Names operator()(const Copy&) const { return {"copy", ""}; }
  Names operator()(const Scan& scan) const { return {"scan", name_of(scan.combine)}; }
  Names operator()(const Sort& sort) const {
    return {"sort", sort.order == Order::ascending ? "ascending" : "descending"};
  }
  Names operator()(const Gather&) const { return {"gather", ""}; }
  Names operator()(const Scatter& scatter) const {
    return {scatter.negative == Negative::fails ? "scatter" : "scatter_skipping",
            name_of(scatter.combine)};
  }
  Names operator()(const Iota&) const { return {"iota", ""}; }
  Names operator()(const RandomBits&) const { return {"random_bits", ""}; }
  Names operator()(const Matmul&) const { return {"matmul", ""}; }
  Names operator()(const Conv& conv) const {
    return {std::array{"conv_input_gradient", "conv_kernel_gradient", "conv"}[int(conv.gives)], ""};
  }
  Names operator()(const Pool& pool) const {
    return {pool.is_gradient ? "pool_gradient" : "pool",
            pool.pooling == Pooling::max ? "max" : "average"};
  }
  Names operator()(const auto&) const { return {nullptr, ""}; }
};

WeftView view_of(const Program& program, const View& view) {
  const Tensor& known = program.buffers[view.buffer].value;
  return {.size = sizeof(WeftView),
          .dtype = name_of(view.dtype).data(),
          .rank = std::ssize(view.dims),
          .dims = view.dims.data(),
          .strides = view.strides.data(),
          .offset = view.offset,
          .buffer = view.buffer,
          .constant = known ? known.bytes().data() + view.offset * size_of(view.dtype) : nullptr};
}

}  // namespace

Description::Description(const Program& program, const Instruction& instruction)
    : original(instruction) {
  for (const View& view : original.operands) views.push_back(view_of(program, view));
  for (const View& view : original.results) views.push_back(view_of(program, view));
  for (const WeftView& view : views) view_pointers_.push_back(&view);
  const auto [primitive, function] = std::visit(Namer(), original.primitive);
  described_ = {sizeof described_,
                primitive,
                function,
                std::ssize(original.operands),
                view_pointers_.data(),
                std::ssize(original.results),
                view_pointers_.data() + original.operands.size()};
  if (const auto* map = std::get_if<Map>(&original.primitive)) describe(*map);
  if (const auto* conv = std::get_if<Conv>(&original.primitive)) describe(conv->window);
  if (const auto* pool = std::get_if<Pool>(&original.primitive)) describe(pool->window);
}

void Description::describe(const Map& map) {
  for (const Map::Step& step : map.steps) {
    const bool has_function =
        step.action == Map::Action::apply || step.action == Map::Action::reduce;
    steps_.push_back({sizeof(WeftStep),
                      std::array{"load", "apply", "reduce", "spread"}[int(step.action)],
                      std::array{"cell", "row", "column"}[int(step.extent)],
                      name_of(step.dtype).data(), has_function ? name_of(step.fn) : "",
                      std::max(step.step_arguments(), 1), step.arguments.data()});
  }
  for (const WeftStep& step : steps_) step_pointers_.push_back(&step);
  described_.rows = map.rows;
  described_.columns = map.columns;
  described_.step_count = std::ssize(steps_);
  described_.steps = step_pointers_.data();
  described_.stored = map.stored.data();
}

void Description::describe(const Window& window) {
  window_ = {sizeof window_,         window.rank(),           window.size.data(),
             window.strides.data(),  window.dilations.data(), window.pad_before.data(),
             window.pad_after.data()};
  described_.window = &window_;
}

}  // namespace weft::plugin
