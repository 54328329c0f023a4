#include "weft/zoo/layers.h"

#include <cmath>

#include "weft/init.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/ops/movement.h"
#include "weft/ops/norms.h"
#include "zoo/loading/loader.h"

namespace weft::zoo {
namespace {

Value side_by_side(const Values& parts) { return parts.size() == 1 ? parts[0] : concat(parts, -1); }

Value product(const Value& x, const Matrix& matrix) {
  if (!matrix.floats) return linear(x, matrix.quantized);
  if (matrix.floats.dtype() == f32)
    return matmul(x, matrix.floats, {.transpose_b = !matrix.is_transposed});
  // Unlike `matmul`, this does not round the sums.
  return apply("BatchMatMulV3", {cast(x, bf16), matrix.floats},
               {{"Tout", f32}, {"adj_y", !matrix.is_transposed}})[0];
}

// [batch, time, width] as [batch, 1, width].
Value at_times(const Value& x, const Value& times) {
  const Value axis = x.graph().constant(Tensor::scalar(1));
  return apply("GatherV2", {x, expand_dims(times, 1), axis}, {{"batch_dims", std::int64_t(1)}})[0];
}

}  // namespace

Linear::Linear(Loader& loader, const std::vector<LinearPart>& parts, std::int64_t inputs,
               const LinearOptions& options) {
  MatrixRequest request{{}, inputs, options.is_transposed, options.is_table};
  for (const auto& [name, outputs] : parts) request.parts.push_back({name + ".weight", outputs});
  matrices_ = loader.matrices(request, variables_);

  Graph graph = loader.graph();
  Values biases;
  for (std::int64_t before = 0; const auto& [name, outputs] : parts) {
    if (options.has_bias) {
      const Weight bias = loader.weight(name + ".bias", {outputs});
      biases.push_back(bias.value);
      variables_.push_back(bias.variable);
    }
    if (const AdapterOptions* lora = options.is_table ? nullptr : loader.adapter_for(name)) {
      const double rank = double(lora->rank), limit = 1 / std::sqrt(double(inputs));
      const Variable down = graph.variable(name + ".lora_A.weight", {lora->rank, inputs},
                                           init::uniform(-limit, limit));
      const Variable up =
          graph.variable(name + ".lora_B.weight", {outputs, lora->rank}, init::zeros());
      adapters_.push_back({down, up, lora->alpha.value_or(rank) / rank, before,
                           request.outputs() - before - outputs});
      variables_.insert(variables_.end(), {down, up});
    }
    before += outputs;
  }
  if (options.has_bias) bias_ = side_by_side(biases);
}

Value Linear::operator()(const Value& x) const {
  if (const auto& observe = matrices_->front().observe) observe(x);
  Values products;
  for (const Matrix& matrix : *matrices_) products.push_back(product(x, matrix));
  Value y = side_by_side(products);
  if (bias_) y += bias_;
  for (const Adapter& adapter : adapters_) {
    const Value update = product(product(x, {adapter.down}) * adapter.scale, {adapter.up});
    PadWidths widths(x.shape().rank());
    widths.back() = {adapter.before, adapter.after};
    y += pad(update, widths);
  }
  return y;
}

Value Linear::rows(const Value& ids) const {
  const Matrix& table = matrices_->front();
  if (!table.floats) return rows_of(table.quantized, ids);
  return cast(gather(table.floats, ids), f32);
}

Norm::Norm(Loader& loader, const std::string& name, std::int64_t width, NormKind kind)
    : weight(loader.weight(name + ".weight", {width})),
      bias(kind.is_rms ? Weight() : loader.weight(name + ".bias", {width})),
      kind_(kind) {}

Value Norm::operator()(const Value& x) const {
  const NormOptions options{weight.value, bias.value, kind_.epsilon};
  return kind_.is_rms ? rms_norm(x, options) : layer_norm(x, options);
}

Block::Block(Loader& loader, const std::string& prefix, const BlockNames& names,
             BlockOptions options)
    : attention_norm(loader, prefix + names.attention_norm, options.width, options.norm),
      mlp_norm(loader, prefix + names.mlp_norm, options.width, options.norm),
      scope_(prefix.substr(0, prefix.size() - 1)),
      options_(std::move(options)),
      is_gated_(names.up.size() == 2) {
  const auto layers = [&](const std::vector<std::string>& all, const Dims& outputs) {
    std::vector<LinearPart> parts;
    for (const std::string& name : all) parts.push_back({prefix + name, outputs[parts.size()]});
    return parts;
  };
  const std::int64_t width = options_.width, hidden = options_.hidden,
                     queries = options_.heads * options_.head_width,
                     keys = options_.key_heads * options_.head_width;
  const Dims sizes =
      names.projections.size() == 1 ? Dims{queries + 2 * keys} : Dims{queries, keys, keys};
  projections = {loader, layers(names.projections, sizes), width, options_.projections};
  output = {loader, layers({names.output}, {width}), queries, options_.output};
  up = {loader, layers(names.up, {hidden, hidden}), width, options_.mlp};
  down = {loader, layers({names.down}, {width}), hidden, options_.mlp};
}

Value Block::attended(const Value& x, const BlockInputs& inputs) const {
  const std::int64_t heads = options_.heads, key_heads = options_.key_heads;
  const Value all = unflatten(projections(x), -1, {heads + 2 * key_heads, options_.head_width});
  // Queries and keys turn in one pass.
  const Values parts = split_sizes(all, {heads + key_heads, key_heads}, 2);
  const Values turned =
      split_sizes(options_.rope ? rope(parts[0], inputs.positions, *options_.rope) : parts[0],
                  {heads, key_heads}, 2);
  AttendOptions attention = options_.attention;
  attention.lengths = inputs.lengths;
  attention.bias = inputs.bias;
  const Value mixed = flatten(inputs.cache ? inputs.cache->attend(turned[0], turned[1], parts[1],
                                                                  inputs.position, attention)
                                           : attend(turned[0], turned[1], parts[1], attention),
                              2);
  return output(inputs.only_at ? at_times(mixed, inputs.only_at) : mixed);
}

Value Block::transformed(const Value& x) const {
  if (!is_gated_) return down(options_.activation(up(x), {}));
  const Values halves = split(up(x), 2, -1);
  return down(options_.activation(halves[0], {}) * halves[1]);
}

Value Block::operator()(const Value& x, const BlockInputs& inputs) const {
  const Graph::Guard scope = x.graph().scope(scope_);
  const Value kept = inputs.only_at ? at_times(x, inputs.only_at) : x;
  if (options_.norms_follow) {
    const Value h = attention_norm(kept + attended(x, inputs));
    return mlp_norm(h + transformed(h));
  }
  const Value h = kept + attended(attention_norm(x), inputs);
  return h + transformed(mlp_norm(h));
}

}  // namespace weft::zoo
