#include "devices/cpu/map/reader.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace weft::cpu {
namespace {

// Then it can change places with another such factor, or with a clamp.
bool is_moderate(float factor) { return factor > 0x1p-40F && factor < 0x1p40F; }

}  // namespace

int MapReader::stored_bf16_of(int step) const {
  for (const int stored : map_.stored) {
    const Map::Step& cast = map_.steps[stored];
    if (applies(stored, Fn::cast) && cast.dtype == bf16 && cast.arguments[0] == step) return stored;
  }
  return none;
}

int MapReader::only_user(int step) const {
  int user = none;
  for (int i = step + 1; i < std::ssize(map_.steps); ++i) {
    for (int k = 0; k < map_.steps[i].step_arguments(); ++k) {
      if (map_.steps[i].arguments[k] != step) continue;
      if (user != none || map_.steps[i].action != Map::Action::apply) return none;
      user = i;
    }
  }
  return std::ranges::count(map_.stored, step) == 0 ? user : none;
}

bool MapReader::applies(int step, Fn fn) const {
  return step != none && map_.steps[step].action == Map::Action::apply && map_.steps[step].fn == fn;
}

int MapReader::partner(int user, int step) const {
  const Map::Step& both = map_.steps[user];
  if (both.arguments[0] == step) return both.arguments[1];
  return both.fn == Fn::sub || both.fn == Fn::div ? none : both.arguments[0];
}

std::optional<View> MapReader::loaded_by(int step) const {
  if (step == none || map_.steps[step].action != Map::Action::load) return std::nullopt;
  return collapsed(operands_[map_.steps[step].arguments[0]]);
}

std::optional<float> MapReader::constant_of(int step) const {
  const std::optional<View> operand = loaded_by(step);
  if (!operand || (operand->strides != Axes{0} && operand->count() > 1)) return std::nullopt;
  const Tensor& constant = program_.buffers[operand->buffer].value;
  if (!constant || constant.dtype() != f32 || operand->dtype != f32) return std::nullopt;
  const float value = constant.data<float>()[operand->offset];
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

std::optional<float> MapReader::pass_with_constant(int& at, Fn fn) const {
  const int user = only_user(at);
  const auto constant = applies(user, fn) ? constant_of(partner(user, at)) : std::nullopt;
  if (constant) at = user;
  return constant;
}

bool MapReader::pass(int& at, Fn fn, DType dtype) const {
  const int user = only_user(at);
  if (!applies(user, fn) || map_.steps[user].dtype != dtype) return false;
  at = user;
  return true;
}

float MapReader::pass_factors(int& at) const {
  if (const auto factor = pass_with_constant(at, Fn::mul)) return *factor * pass_factors(at);
  if (const auto divisor = pass_with_constant(at, Fn::div)) return pass_factors(at) / *divisor;
  return 1;
}

std::optional<Quantizing> MapReader::pass_quantizing(int& at, float lowest, float highest) const {
  int end = at;
  const float factor = pass_factors(end);
  if (!is_moderate(factor) || !pass(end, Fn::round, f32)) return std::nullopt;
  const float zero = pass_with_constant(end, Fn::add).value_or(0);
  std::array ends{lowest, highest};
  for (float& level : ends) level = std::nearbyint(level * factor) + zero;
  for (const Fn fn : {Fn::max, Fn::min, Fn::max}) {
    const std::optional<float> bound = pass_with_constant(end, fn);
    for (float& level : ends)
      level = !bound ? level : fn == Fn::max ? std::max(level, *bound) : std::min(level, *bound);
  }
  const bool is_signed = pass(end, Fn::cast, i8);
  if (!is_signed && !pass(end, Fn::cast, u8)) return std::nullopt;
  for (const float level : {ends[0], ends[1], zero}) {
    if (level != std::clamp<float>(std::floor(level), is_signed ? -128 : 0, is_signed ? 127 : 255))
      return std::nullopt;
  }
  at = end;
  return Quantizing{factor, ends[0] - zero, ends[1] - zero, zero};
}

std::optional<Dequantizing> MapReader::pass_dequantizing(int& at) const {
  const bool is_byte = size_of(map_.steps[at].dtype) == 1;
  int end = at;
  if (map_.steps[at].dtype != f32 && !pass(end, Fn::cast, f32)) return std::nullopt;
  const float zero = is_byte ? pass_with_constant(end, Fn::sub).value_or(0) : 0;
  const float step = pass_factors(end);
  if (!is_moderate(step) || !std::isfinite(zero)) return std::nullopt;
  at = end;
  return Dequantizing{zero, step};
}

}  // namespace weft::cpu
