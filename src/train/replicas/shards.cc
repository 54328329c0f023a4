#include "train/replicas/shards.h"

#include <algorithm>
#include <utility>

#include "train/settings.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/weights.h"

namespace weft::train {
namespace {

using std::int64_t;

constexpr int64_t least_piece = 1 << 14, most_pieces = 16;

}  // namespace

int task_count(const Target& target, const std::string& job) {
  const auto found = target.cluster.find(job);
  expect(found != target.cluster.end() && !found->second.empty(),
         "the cluster has no task of /job:" + job, {});
  return static_cast<int>(found->second.size());
}

std::string task_name(const std::string& job, int index) {
  return "/job:" + job + "/task:" + std::to_string(index);
}

Shards::Shards(std::vector<Original> originals, int servers, const Optimizer* optimizer)
    : originals_(std::move(originals)),
      are_whole_(optimizer && optimizer->needs_whole_variables()) {
  expect(!originals_.empty(), "the loss depends on no trainable variable", {});
  Graph graph = originals_[0].initial.graph();
  Values initial;
  for (const Original& original : originals_) {
    expect(original.shape.is_static(), "variable \"" + original.name + "\" has no fixed shape", {});
    const int64_t count = original.shape.count(),
                  parts = are_whole_ ? 1 : std::clamp<int64_t>(count / least_piece, 1, most_pieces);
    Dims& sizes = sizes_.emplace_back();
    for (int64_t i = 0; i < parts; ++i)
      sizes.push_back(count * (i + 1) / parts - count * i / parts);
    initial.push_back(original.initial);
  }
  const Values firsts = cut(initial);
  Dims loads(std::max(servers, 1));
  for (std::size_t i = 0; i < originals_.size(); ++i) {
    for (std::size_t k = 0; k < sizes_[i].size(); ++k) {
      const auto lightest = std::ranges::min_element(loads);
      *lightest += sizes_[i][k];
      const auto on =
          graph.device(servers > 0 ? task_name("ps", int(lightest - loads.begin())) : "");
      const Value& first = firsts[pieces_.size()];
      const Original& original = originals_[i];
      const Variable& piece = pieces_.emplace_back(
          graph.variable(are_whole_ ? original.name : original.name + "/part_" + std::to_string(k),
                         are_whole_ ? original.shape : Shape{sizes_[i][k]},
                         [&](Graph&, DType, const Shape&) { return first; }, {first.dtype()}));
      std::optional<RowClock>& clock = clocks_.emplace_back();
      if (are_whole_ && original.has_rows && optimizer->is_lazy(piece))
        stamps_of_all_rows_.push_back(clock.emplace(piece).stamp_all());
    }
  }
}

Effect Shards::update(Optimizer& optimizer, const Values& gradients) const {
  Effects effects{optimizer.apply(gradients, pieces_)};
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    if (!clocks_[i]) continue;
    const auto on = beside(pieces_[i]);
    const auto after = pieces_[i].graph().after({effects[0]});
    effects.push_back(clocks_[i]->stamp(sparse_rows(gradients[i]).value().indices));
  }
  return group(effects);
}

Values Shards::cut(const Values& whole) const {
  if (are_whole_) return whole;
  Values parts;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const Value flat = reshape(whole[i], {-1});
    for (int64_t first = 0; const int64_t size : sizes_[i])
      parts.push_back(slice(flat, {std::exchange(first, first + size)}, {size}));
  }
  return parts;
}

Values Shards::join(const Values& parts) const {
  if (are_whole_) return parts;
  Values whole;
  auto next = parts.begin();
  for (std::size_t i = 0; i < originals_.size(); next += std::ssize(sizes_[i++]))
    whole.push_back(
        reshape(concat({next, next + std::ssize(sizes_[i])}, 0), originals_[i].shape.dims()));
  return whole;
}

NamedTensors Shards::load(const Session& session, const Variables& state) const {
  NamedTensors weights;
  auto piece = pieces_.begin();
  for (std::size_t i = 0; i < originals_.size(); ++i) {
    const Tensor whole = weights[originals_[i].name] = Tensor(piece->dtype(), originals_[i].shape);
    auto next = whole.bytes().begin();
    for (std::size_t k = 0; k < sizes_[i].size(); ++k) {
      const Tensor part = get_variable(session, piece++->name());
      next = std::copy(part.bytes().begin(), part.bytes().end(), next);
    }
  }
  for (const Variable& variable : state)
    weights[variable.name()] = get_variable(session, variable.name());
  return weights;
}

void Shards::store(Session session, const NamedTensors& weights, const Variables& state) const {
  const auto find = [&](const std::string& name, DType dtype, const Shape& shape) {
    const auto found = weights.find(name);
    if (found == weights.end()) throw Error(Code::not_found, "the weights lack \"" + name + '"');
    const Tensor& value = found->second;
    expect(value.dtype() == dtype && value.shape() == shape,
           '"' + name + "\" must be " + type_text(dtype, shape) + ", got " +
               type_text(value.dtype(), value.shape()),
           {});
    return value;
  };
  // Nothing changes until all are known to fit.
  NamedTensors values;
  auto piece = pieces_.begin();
  for (std::size_t i = 0; i < originals_.size(); ++i) {
    const Tensor flat = find(originals_[i].name, piece->dtype(), originals_[i].shape)
                            .reshaped({originals_[i].shape.count()});
    for (int64_t first = 0; const int64_t size : sizes_[i]) {
      values[piece->name()] =
          flat.rows(std::exchange(first, first + size), size).reshaped(piece->shape().dims());
      ++piece;
    }
  }
  for (const Variable& variable : state) {
    if (weights.contains(variable.name()))
      values[variable.name()] = find(variable.name(), variable.dtype(), variable.shape());
  }
  for (const auto& [name, value] : values) set_variable(session, name, value);
  if (!stamps_of_all_rows_.empty()) session.run({.effects = stamps_of_all_rows_});
}

}  // namespace weft::train
