#include "devices/cpu/map/row_mix.h"

#include <algorithm>

#include "devices/cpu/strided.h"

namespace weft::cpu {
namespace {

constexpr int none = RowMix::none;

// Each method takes a step's number, and says whether that step has its form.
class Matcher {
 public:
  Matcher(const Program& program, const GatheringMap& source, const std::vector<View>& operands)
      : program_(program),
        steps_(source.map.steps),
        indices_(source.indices),
        operands_(operands) {}

  std::optional<RowMix> match() {
    int last = static_cast<int>(steps_.size()) - 1;
    if (steps_[last].dtype != f32) return std::nullopt;
    if (is(last, Fn::select) && scalar(argument(last, 0), mix_.is_inside) &&
        scalar(argument(last, 2), mix_.outside)) {
      last = argument(last, 1);
    } else {
      mix_.is_inside = mix_.outside = none;
    }
    mix_.form = RowMix::Form::blend;
    if (blend(last, 1) || (restart() && blend(last, 2))) return checked();
    mix_.form = RowMix::Form::sum;
    return restart() && sum(last) ? checked() : std::nullopt;
  }

 private:
  bool is(int step, Fn fn) const {
    return steps_[step].action == Map::Action::apply && steps_[step].fn == fn;
  }
  int argument(int step, int k) const { return steps_[step].arguments[k]; }
  bool is_zero(const View& view) const {
    const Buffer& buffer = program_.buffers[view.buffer];
    return buffer.kind == Buffer::Kind::constant && buffer.bytes == sizeof(float) &&
           std::ranges::count(buffer.value.bytes(), std::byte{}) == sizeof(float);
  }
  bool restart() {
    mix_.taps.clear();
    return true;
  }

  bool scalar(int step, int& operand) const {
    if (steps_[step].action != Map::Action::load || indices_[argument(step, 0)] != none)
      return false;
    operand = argument(step, 0);
    return true;
  }

  bool row(int step) {
    if (is(step, Fn::cast) && steps_[argument(step, 0)].dtype == u8) step = argument(step, 0);
    if (steps_[step].action != Map::Action::load || indices_[argument(step, 0)] == none)
      return false;
    mix_.taps.push_back({argument(step, 0), indices_[argument(step, 0)]});
    return true;
  }

  bool blend(int step, int depth) {
    if (depth == 0) return row(step);
    if (!is(step, Fn::add) || !is(argument(step, 1), Fn::mul)) return false;
    const int first = argument(step, 0), product = argument(step, 1), gap = argument(product, 0);
    if (!is(gap, Fn::sub) || argument(gap, 1) != first || !blend(first, depth - 1)) return false;
    const std::size_t second = mix_.taps.size();
    return blend(argument(gap, 0), depth - 1) &&
           scalar(argument(product, 1), mix_.taps[second].weight);
  }

  bool weighted(int step) {
    if (!is(step, Fn::mul)) return false;
    int weight = none;
    const int other = scalar(argument(step, 0), weight) ? 1 : 0;
    if (!scalar(argument(step, 1 - other), weight) || !row(argument(step, other))) return false;
    mix_.taps.back().weight = weight;
    return true;
  }

  bool term(int step) {
    if (!is(step, Fn::select)) return weighted(step);
    int fill = none;
    return scalar(argument(step, 1), fill) && is_zero(operands_[fill]) &&
           weighted(argument(step, 2)) && scalar(argument(step, 0), mix_.taps.back().is_skipped);
  }

  bool sum(int step) {
    return is(step, Fn::add) ? sum(argument(step, 0)) && term(argument(step, 1)) : term(step);
  }

  std::optional<RowMix> checked() const {
    const View &table = operands_[mix_.taps[0].table], &indices = operands_[mix_.taps[0].indices];
    const auto is_by_row = [&](int operand) {
      return operand == none || one_for_each_run(operands_[operand], table.dims[3]);
    };
    const auto fits = [&](const RowMix::Tap& tap) {
      const View& own = operands_[tap.table];
      return own.dims == table.dims && own.dtype == table.dtype &&
             operands_[tap.indices].dims == indices.dims && is_by_row(tap.weight) &&
             is_by_row(tap.is_skipped);
    };
    // Vectors along a shorter row would be mostly empty.
    if (table.dims[3] < 3 || std::ssize(mix_.taps) > RowMix::max_taps ||
        !std::ranges::all_of(mix_.taps, fits) || !is_by_row(mix_.is_inside) ||
        !is_by_row(mix_.outside))
      return std::nullopt;
    return mix_;
  }

  const Program& program_;
  const std::vector<Map::Step>& steps_;
  const std::vector<int>& indices_;
  const std::vector<View>& operands_;
  RowMix mix_;
};

}  // namespace

std::optional<RowMix> as_row_mix(const GatheringMap& map, const Site& site) {
  return map.map.is_flat() ? Matcher(site.program, map, site.instruction.operands).match()
                           : std::nullopt;
}

}  // namespace weft::cpu
