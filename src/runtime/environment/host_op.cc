#include "runtime/environment/host_op.h"

#include "core/tensors.h"
#include "graph/op/blame.h"
#include "graph/op/host_call.h"
#include "graph/op/registry.h"
#include "graph/state/variable_state.h"

namespace weft {
namespace {

TensorType type_of(const Tensor& input, bool is_variable) {
  const bool may_be_variable = input.dtype() == DType::resource && input.count() == 1;
  const auto* variable = is_variable ? &object_as<VariableState>(input)
                         : may_be_variable
                             ? dynamic_cast<VariableState*>(objects_of(input)[0].get())
                             : nullptr;
  if (!variable) return {input.dtype(), input.shape()};
  const std::shared_lock lock(variable->mutex);
  if (is_variable) variable->require_initialized();
  const auto content = std::make_shared<const TensorType>(
      TensorType{variable->dtype,
                 variable->value.outline() ? variable->value.outline().shape() : Shape::unknown()});
  return is_variable ? TensorType{content->dtype, content->shape, content}
                     : TensorType{input.dtype(), input.shape(), content};
}

template <class Action>
auto with_call(const Node& node, std::span<Tensor> inputs, Environment& environment,
               const std::stop_token& stop, Action action) {
  std::vector<TensorType> types;
  types.reserve(inputs.size());
  try {
    for (const ArgSchema& arg : node.op->schema.inputs) {
      for (int k = tensor_count(arg, node); k > 0; --k)
        types.push_back(type_of(inputs[types.size()], arg.is_variable));
    }
    const HostServices services{*environment.resources, environment.files, stop,
                                environment.threads};
    HostCall call(node, types, inputs, services);
    return action(call);
  } catch (...) {
    throw blame(node, current_error(), types);
  }
}

}  // namespace

void check_outputs(const Node& node, const Tensors& outputs) {
  if (outputs.size() != node.outputs.size())
    fail(Code::internal, "gave ", outputs.size(), " outputs, not ", node.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i]) fail(Code::internal, "gave no tensor for output ", i);
    require(outputs[i].dtype() == node.outputs[i].dtype, "output ", i, " is ", outputs[i].dtype(),
            ", not ", node.outputs[i].dtype);
  }
}

Tensors run_on_host(const Node& node, std::span<Tensor> inputs, Environment& environment,
                    const std::stop_token& stop) {
  return with_call(node, inputs, environment, stop, [&](HostCall& call) {
    if (!node.op->def.host) fail(Code::unimplemented, "cannot be run");
    Tensors outputs = node.op->def.host(call);
    check_outputs(node, outputs);
    for (const Tensor& output : outputs) require_room(text_bytes(output));
    return outputs;
  });
}

void start_on_host(const Node& node, std::span<Tensor> inputs, Environment& environment,
                   const std::stop_token& stop, Completion done) {
  with_call(node, inputs, environment, stop,
            [&](HostCall& call) { node.op->def.start(call, std::move(done)); });
}

}  // namespace weft
