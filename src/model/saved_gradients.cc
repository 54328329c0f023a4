#include "model/saved_gradients.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <optional>

#include "graph/autodiff/saved_gradient.h"

namespace weft {
namespace {

std::string node_in(std::string_view input) {
  if (input.starts_with('^')) input.remove_prefix(1);
  return std::string(input.substr(0, input.find(':')));
}

// The tensors of one function.
class Captures {
 public:
  explicit Captures(const proto::FunctionDef& function) : function_(function) {
    for (const proto::NodeDef& node : function.node_def()) nodes_[node.name()] = &node;
  }

  // As an input of `user` would name it. Nothing if that cannot be.
  std::optional<std::string> input_for(const proto::SavedObjectGraph::CapturedTensor& tensor,
                                       const proto::NodeDef& user) const {
    if (tensor.concrete_function() != function_.signature().name()) return std::nullopt;
    const std::string node = node_in(tensor.name());
    if (nodes_.contains(node))
      return follows(node, user) ? std::nullopt : std::optional(tensor.name());
    // TensorFlow simplifies the names of parameters.
    std::string parameter = absl::AsciiStrToLower(node);
    std::ranges::replace_if(parameter, std::not_fn(absl::ascii_isalnum), '_');
    const auto is_it = [&](const auto& arg) { return arg.name() == parameter; };
    return std::ranges::any_of(function_.signature().input_arg(), is_it) ? std::optional(parameter)
                                                                         : std::nullopt;
  }

 private:
  bool follows(const std::string& name, const proto::NodeDef& earlier) const {
    if (std::ranges::count(earlier.input(), name, node_in) > 0) return false;
    std::vector<const proto::NodeDef*> pending{nodes_.at(name)};
    absl::flat_hash_set<const proto::NodeDef*> seen(pending.begin(), pending.end());
    for (std::size_t i = 0; i < pending.size(); ++i) {
      for (const std::string& input : pending[i]->input()) {
        const auto found = nodes_.find(node_in(input));
        if (found != nodes_.end() && seen.insert(found->second).second)
          pending.push_back(found->second);
      }
    }
    return seen.contains(&earlier);
  }

  const proto::FunctionDef& function_;
  absl::flat_hash_map<std::string, const proto::NodeDef*> nodes_;
};

void attach(const proto::OpDef& gradient, const proto::SavedObjectGraph& objects,
            const Captures& captures, proto::NodeDef& node) {
  const auto saved = objects.concrete_functions().find(gradient.name());
  if (saved == objects.concrete_functions().end()) return;
  auto& attrs = *node.mutable_attr();
  const auto& results = saved->second.output_signature().list_value().values();
  if (results.size() != attrs["T"].list().type_size() ||
      results.size() + saved->second.bound_inputs_size() != gradient.input_arg_size())
    return;
  std::vector<std::string> inputs;
  for (const int id : saved->second.bound_inputs()) {
    const bool exists = id >= 0 && id < objects.nodes_size();
    const auto input =
        exists ? captures.input_for(objects.nodes(id).captured_tensor(), node) : std::nullopt;
    if (!input) return;
    inputs.push_back(*input);
  }
  for (int i = 0; i < std::ssize(inputs); ++i) {
    node.add_input(inputs[i]);
    attrs["T"].mutable_list()->add_type(gradient.input_arg(results.size() + i).type());
  }
  attrs[saved_gradient_hint].mutable_func()->set_name(gradient.name());
  auto& slots = *attrs[saved_gradient_slots_hint].mutable_list();
  for (int next = 0; const auto& result : results)
    slots.add_i(result.has_none_value() ? -1 : next++);
}

}  // namespace

void attach_saved_gradients(proto::MetaGraphDef& meta_graph) {
  proto::FunctionDefLibrary& library = *meta_graph.mutable_graph_def()->mutable_library();
  if (library.registered_gradients().empty()) return;
  absl::flat_hash_map<std::string, const proto::OpDef*> signatures, gradients;
  for (const proto::FunctionDef& function : library.function())
    signatures[function.signature().name()] = &function.signature();
  for (const auto& registered : library.registered_gradients())
    gradients[registered.registered_op_type()] = signatures[registered.gradient_func()];

  for (proto::FunctionDef& function : *library.mutable_function()) {
    std::optional<Captures> captures;
    for (proto::NodeDef& node : *function.mutable_node_def()) {
      const auto name = node.attr().find(gradient_name_hint);
      if (node.op() != "IdentityN" || name == node.attr().end()) continue;
      if (!captures) captures.emplace(function);
      if (const proto::OpDef* gradient = gradients[name->second.s()])
        attach(*gradient, meta_graph.object_graph_def(), *captures, node);
    }
  }
}

void forget_plain_gradients(proto::GraphDef& graph) {
  // The ops of tf.nn.silu's, which is there to save memory.
  const std::map<std::string, int> silu{{"AddV2", 1},   {"Const", 4},  {"Identity", 2}, {"Mul", 8},
                                        {"Sigmoid", 1}, {"Square", 1}, {"Sub", 2},      {"Sum", 1}};
  absl::flat_hash_set<std::string> plain;
  for (const proto::FunctionDef& function : graph.library().function()) {
    std::map<std::string, int> ops;
    for (const proto::NodeDef& node : function.node_def()) ++ops[node.op()];
    if (ops == silu) plain.insert(function.signature().name());
  }
  const auto forget = [&](proto::NodeDef& node) {
    const auto gradient = node.attr().find(saved_gradient_hint);
    if (gradient != node.attr().end() && plain.contains(gradient->second.func().name()))
      node.mutable_attr()->erase(gradient_name_hint);
  };
  std::ranges::for_each(*graph.mutable_node(), forget);
  for (proto::FunctionDef& function : *graph.mutable_library()->mutable_function())
    std::ranges::for_each(*function.mutable_node_def(), forget);
}

}  // namespace weft
