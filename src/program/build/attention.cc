#include "program/build/attention.h"

#include <algorithm>

#include "program/build/builder.h"

namespace weft {
namespace {

Prim result_like(Prim model, int64_t width) {
  ProgramBuilder& program = model.builder();
  const Dims dims = model.dims();
  const bool has_heads_inside = program.view(model).strides[1] < program.view(model).strides[2];
  const Dims order = has_heads_inside ? Dims{0, 2, 1, 3} : Dims{0, 1, 2, 3};
  const Shape stored{dims[0], dims[order[1]], dims[order[2]], width};
  return transpose(program.add_view(program.add_temporary(f32, stored), f32), order);
}

Prim with_width(Prim x, int64_t width) {
  return full(x.builder(), f32, joined({subrange(x.dims(), 0, 3), {width}}), 0);
}

}  // namespace

Prims attend(const Attend& attention, Prims operands) {
  const Prim queries = operands[Attend::queries], keys = operands[Attend::keys],
             values = operands[Attend::values];
  ProgramBuilder& program = queries.builder();
  const std::vector<std::pair<Prim, int64_t>> shapes =
      attention.is_gradient
          ? std::vector<std::pair<Prim, int64_t>>{{queries, queries.shape()[3]},
                                                  {keys, keys.shape()[3]},
                                                  {values, values.shape()[3]}}
          : std::vector<std::pair<Prim, int64_t>>{{queries, values.shape()[3]}, {queries, 2}};
  const bool has_work = values.count() > 0 && product(queries.dims(), 0, 3) > 0;
  Prims results;
  for (const auto& [model, width] : shapes) {
    results.push_back(has_work ? result_like(model, std::max<int64_t>(width, 1))
                               : with_width(model, width));
  }
  if (!has_work) return results;
  // Products of no width are zeros.
  if (queries.count() == 0) {
    operands[Attend::queries] = with_width(queries, 1);
    operands[Attend::keys] = with_width(keys, 1);
  }
  const auto views_of = [&](const Prims& all) {
    std::vector<View> views;
    for (const Prim each : all) views.push_back(program.view(each));
    return views;
  };
  program.emit(attention, views_of(operands), views_of(results));
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = narrow(results[i], 3, 0, shapes[i].second);
  return results;
}

}  // namespace weft
