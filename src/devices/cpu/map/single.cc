#include "devices/cpu/map/single.h"

#include <algorithm>
#include <cstring>

#include "core/dtypes.h"
#include "devices/cpu/map/plan.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {
namespace {

// Each of these names the step whose value it gives or takes.
struct Transfer {
  int step;
  Address address;
  std::size_t bytes;
};

struct Call {
  int step;
  std::array<int, 3> arguments;
  TileLoop loop;
  Converter convert;
};

// The vector loops approximate these in their own way, and a value must not depend on its shape.
bool needs_vectors(const Map::Step& step) {
  const bool is_approximate =
      (step.fn >= Fn::exp && step.fn <= Fn::lgamma) || step.fn == Fn::pow || step.fn == Fn::atan2;
  return is_approximate && vector_loop(step.fn, step.dtype);
}

void copy_element(const void* from, void* to, std::size_t bytes) {
  visit_size(bytes, [&]<class T>(T) { std::memcpy(to, from, sizeof(T)); });
}

struct SingleKernel {
  void operator()(const Frame& frame) const {
    std::uint64_t values[max_tile_steps];
    for (const Transfer& load : loads)
      copy_element(frame.at(load.address), &values[load.step], load.bytes);
    for (const auto& [step, arguments, loop, convert] : calls) {
      const auto& [x, y, z] = arguments;
      loop ? loop({{&values[x], &values[y], &values[z]}, &values[step], 1})
           : convert(&values[x], &values[step], 1);
    }
    for (const Transfer& store : stores)
      copy_element(&values[store.step], frame.at(store.address), store.bytes);
  }

  std::vector<Transfer> loads, stores;
  std::vector<Call> calls;
};

}  // namespace

std::optional<Kernel> compile_single(const Map& map, const Site& site) {
  if (map.count() != 1 || !map.is_flat() || map.steps.size() > max_tile_steps ||
      std::ranges::any_of(map.steps, needs_vectors))
    return std::nullopt;
  SingleKernel kernel;
  for (int i = 0; i < std::ssize(map.steps); ++i) {
    const Map::Step& step = map.steps[i];
    if (step.action == Map::Action::load) {
      kernel.loads.push_back({i, site.operand_address(step.arguments[0]), size_of(step.dtype)});
      continue;
    }
    if (step.action != Map::Action::apply) return std::nullopt;
    const DType from = map.steps[step.arguments[step.step_arguments() - 1]].dtype;
    const bool casts = step.fn == Fn::cast;
    kernel.calls.push_back({i, step.arguments, casts ? nullptr : exact_loops(step.fn, from).apply,
                            casts ? converter(from, step.dtype) : nullptr});
  }
  for (int i = 0; i < std::ssize(map.stored); ++i)
    kernel.stores.push_back({map.stored[i], site.result_address(i), size_of(site.result(i).dtype)});
  return Kernel{std::move(kernel)};
}

}  // namespace weft::cpu
