#include "program/ir/trace.h"

#include <algorithm>

#include "core/text.h"

namespace weft {
namespace {

constexpr const char* names[] = {
    "map",           "copy", "scan",        "sort",      "gather",
    "scatter",       "iota", "random bits", "check",     "matmul",
    "sparse matmul", "conv", "pool",        "attention", "quantized product",
    "native"};
static_assert(std::size(names) == std::variant_size_v<Primitive>);

double flops_of(const Attend& attention, const std::vector<View>& in) {
  const Axes &queries = in[Attend::queries].dims, &values = in[Attend::values].dims;
  const double scores = double(product(queries, 0, 3)) * double(values[2]);
  return (attention.is_gradient ? 4 : 2) * scores * double(queries[3] + values[3]);
}

double flops_of(const Instruction& instruction) {
  const auto count = [](const View& view) { return double(view.count()); };
  const std::vector<View>& in = instruction.operands;
  if (const auto* native = std::get_if<Native>(&instruction.primitive))
    return native->operation->flops;
  if (const auto* map = std::get_if<Map>(&instruction.primitive)) {
    return double(map->count()) *
           double(std::ranges::count_if(map->steps, [](const Map::Step& step) {
             return step.action == Map::Action::reduce ||
                    (step.action == Map::Action::apply && step.extent == Map::Extent::cell);
           }));
  }
  if (std::holds_alternative<Matmul>(instruction.primitive))
    return 2 * count(in[0]) * double(in[1].dims.back());
  if (std::holds_alternative<QuantizedProduct>(instruction.primitive))
    return 2 * count(in[0]) * double(instruction.results[0].dims.back());
  if (const auto* sparse = std::get_if<SparseMatmul>(&instruction.primitive))
    return 2 * sparse->row_length * count(instruction.results[0]);
  if (const auto* attention = std::get_if<Attend>(&instruction.primitive))
    return flops_of(*attention, in);
  const auto* conv = std::get_if<Conv>(&instruction.primitive);
  if (!conv) return 0;
  const View& output = conv->gives == Conv::Gives::output ? instruction.results[0] : in[1];
  const View& kernel = conv->gives == Conv::Gives::kernel_gradient
                           ? instruction.results[0]
                           : in[conv->gives == Conv::Gives::output];
  return 2 * count(kernel) * count(output) / double(output.dims.back());
}

}  // namespace

std::string name_of(const Primitive& primitive) {
  const auto* native = std::get_if<Native>(&primitive);
  if (const auto* attention = std::get_if<Attend>(&primitive); attention && attention->is_gradient)
    return "attention gradient";
  return native ? native->operation->name : names[primitive.index()];
}

Work::Work(const Program& program, const Instruction& instruction)
    : name(name_of(instruction.primitive)),
      flops(flops_of(instruction)),
      origin(instruction.origin) {
  const bool attends = std::holds_alternative<Attend>(instruction.primitive);
  if (const std::vector<View>& results = instruction.results; !results.empty())
    name += cat(' ', Dims((attends ? results.front() : results.back()).dims));
  for (const auto* views : {&instruction.operands, &instruction.results}) {
    for (const View& view : *views)
      bytes += std::min(double(view.count()) * double(size_of(view.dtype)),
                        double(program.buffers[view.buffer].bytes));
  }
}

}  // namespace weft
