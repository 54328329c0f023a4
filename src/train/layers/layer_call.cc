#include "train/layers/layer_call.h"

#include <algorithm>
#include <map>

#include "weft/init.h"
#include "weft/ops/convolutions.h"

namespace weft {
namespace {

// What PyTorch would call the variable `name`, such as "query/kernel", of the layer at `path`.
std::string name_in_module(const std::string& path, std::string_view name) {
  static const std::map<std::string_view, std::string_view> renamed{
      {"kernel", "weight"},
      {"scale", "weight"},
      {"table", "weight"},
      {"offset", "bias"},
      {"moving_mean", "running_mean"},
      {"moving_variance", "running_var"},
      {"recurrent_kernel", "recurrent_weight"},
  };
  if (name == "tensor" && !path.empty()) return path;
  const std::size_t last = name.rfind('/') + 1;
  std::string inner(name.substr(0, last));
  std::ranges::replace(inner, '/', '.');
  const auto found = renamed.find(name.substr(last));
  inner += found == renamed.end() ? name.substr(last) : found->second;
  return path.empty() ? inner : path + '.' + inner;
}

}  // namespace

// Later calls take a scope of another name, so that they do not change what the next layer's
// variables are called.
LayerCall::LayerCall(const Layer& layer, const std::string& name, const Value& x, Location where)
    : layer_(layer),
      name_(layer.path_ && !layer.path_->empty() ? *layer.path_ : name),
      x_(x),
      where_(where),
      graph_(x.graph()),
      blame_(graph_.attribute_to(where)),
      scope_(graph_.scope(layer.owned_.empty() ? name_ : name_ + "_shared")) {}

std::int64_t LayerCall::channels(int min_rank) const {
  const Shape& shape = x_.shape();
  require(is_float(x_.dtype()) && shape.rank() >= min_rank && shape[-1] != dynamic,
          "the input must be floats of rank " + std::to_string(min_rank) +
              " or more whose last size is known, got " + train::type_text(x_.dtype(), shape));
  return shape[-1];
}

Variable LayerCall::add_variable(std::string_view name, const Dims& dims,
                                 const Initializer& initializer, VariableOptions options) {
  options.layer_number = layer_.number_;
  if (!layer_.path_) return graph_.variable(name, dims, initializer, options);
  options.has_full_name = true;
  const std::string full_name = name_in_module(*layer_.path_, name);
  try {
    return graph_.variable(full_name, dims, initializer, options);
  } catch (const Error& error) {
    if (error.code() != Code::already_exists) throw;
    throw Error(error.code(),
                "the graph already has a \"" + full_name +
                    "\"; give each of its modules a prefix with name_variables",
                {}, where_);
  }
}

void LayerCall::need(Variable& variable, const char* name, const Dims& dims,
                     const Initializer& initializer, VariableOptions options) {
  for (const std::int64_t size : dims)
    require(size > 0,
            std::string("the ") + name + " cannot have a size of " + std::to_string(size));
  if (!variable) {
    variable = add_variable(name, dims, initializer, options);
    layer_.owned_.push_back(
        {variable, variable.trainable(), std::string_view(name).ends_with("kernel")});
    if (layer_.is_frozen_) variable.set_trainable(false);
  }
  require(variable.graph() == graph_, "its variables are in another graph");
  require(variable.shape() == Shape(dims), std::string("the ") + name + " was made as " +
                                               to_string(variable.shape()) +
                                               ", but this input needs " + to_string(Shape(dims)));
}

Value LayerCall::weights(Variable& variable, const char* name, const Dims& dims,
                         const Initializer& initializer) {
  need(variable, name, dims, initializer, {train::statistics_dtype(x_.dtype())});
  return variable.dtype() == x_.dtype() ? variable.read() : cast(variable, x_.dtype());
}

Value LayerCall::for_each_channel(Variable& variable, const char* name,
                                  const Initializer& initializer) {
  need(variable, name, {channels(1)}, initializer, {train::statistics_dtype(x_.dtype())});
  return variable;
}

Value LayerCall::biased(const Value& y, Variable& bias, std::int64_t size) {
  const Value added = weights(bias, "bias", {size}, init::zeros());
  return y.shape().rank() == 1 ? y + added : bias_add(y, added);
}

}  // namespace weft
