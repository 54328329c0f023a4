#include "distributed/subgraph.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "formats/tensor_proto.h"
#include "graph/op/function_signature.h"
#include "graph/op/resolve.h"
#include "import/tensorflow/attr_proto.h"
#include "runtime/environment/remote.h"
#include "transforms/passes.h"

namespace weft {
namespace {

using Numbers = google::protobuf::RepeatedField<std::uint32_t>;

void write_type(const TensorType& type, proto::Subgraph::Type& out) {
  if (type.dtype != DType::unknown) out.set_dtype(to_proto(type.dtype));
  to_proto(type.shape, *out.mutable_shape());
  if (type.content) write_type(*type.content, *out.mutable_content());
}

TensorType read_type(const proto::Subgraph::Type& type) {
  return {
      from_proto(type.dtype()), from_proto(type.shape()),
      type.has_content() ? std::make_shared<const TensorType>(read_type(type.content())) : nullptr};
}

void write_outputs(const std::vector<Output>& outputs, Numbers& out) {
  for (const Output& output : outputs) {
    out.Add(output.node->id);
    out.Add(output.index);
  }
}

bool matters_to_running(const Node& node, std::string_view attr_name, AttrKind kind) {
  if (kind != AttrKind::function && kind != AttrKind::functions) return kind != AttrKind::opaque;
  return runs_functions(node) && !attr_name.starts_with('_');
}

Node* node_numbered(Function& function, std::uint32_t number) {
  require(number < function.nodes.size(), "node ", number, " is used before it is given");
  return &function.nodes[number];
}

std::vector<Output> read_outputs(Function& function, const Numbers& pairs) {
  require(pairs.size() % 2 == 0, "outputs must come as pairs of numbers");
  std::vector<Output> outputs;
  for (int i = 0; i < pairs.size(); i += 2) {
    Node* const node = node_numbered(function, pairs[i]);
    require(pairs[i + 1] < node->outputs.size(), quote(node->name), " has no output ",
            pairs[i + 1]);
    outputs.push_back({node, static_cast<int>(pairs[i + 1])});
  }
  return outputs;
}

class Reader {
 public:
  Reader(const Tensors& tensors, const Registry& registry)
      : tensors_(tensors), registry_(registry) {}

  FunctionRef run(const proto::RegisterGraph& graph, const Localizer& localize) {
    require(graph.subgraphs_size() > 0, "the graph is empty");
    for (const proto::Subgraph& subgraph : graph.subgraphs()) {
      depth_ = 0;
      Function function;
      read(subgraph, function);
      require(depth_ <= max_call_depth, "subgraphs nest more than ", max_call_depth, " deep");
      const bool is_body = std::ssize(earlier_) + 1 < graph.subgraphs_size();
      earlier_.push_back({localize(std::move(function), is_body), depth_});
    }
    return earlier_.back().function;
  }

 private:
  struct Earlier {
    FunctionRef function;
    int depth;
  };

  void read(const proto::Subgraph& subgraph, Function& function) {
    function.name = subgraph.name();
    std::set<Node*> unlisted;
    for (const proto::Subgraph::Node& given : subgraph.nodes()) {
      Node node{.name = given.name(), .op_name = given.op(), .device = given.device()};
      try {
        read(given, function, node);
      } catch (const Error& error) {
        throw Error(error.code(), cat(given.op(), ' ', quote(node.name), ": ", error.message()),
                    node.name);
      }
      Node* const added = function.add(std::move(node));
      if (added->op->def.role == Role::parameter) unlisted.insert(added);
      if (added->op->def.purity == Purity::changes_state || runs_functions(*added))
        function.effects.push_back(added);
    }
    for (const std::uint32_t number : subgraph.parameters()) {
      function.parameters.push_back(node_numbered(function, number));
      require(unlisted.erase(function.parameters.back()) == 1, "node ", number, " is no parameter");
    }
    require(unlisted.empty(), "a parameter is not listed");
    function.results = read_outputs(function, subgraph.results());
  }

  void read(const proto::Subgraph::Node& given, Function& function, Node& node) {
    node.op = registry_.find(node.op_name);
    if (!node.op)
      fail(Code::unimplemented, "this task has no such op; see ServerOptions::custom_ops");
    node.inputs = read_outputs(function, given.inputs());
    for (const std::uint32_t number : given.control_inputs())
      node.control_inputs.push_back(node_numbered(function, number));
    for (const proto::Subgraph::Attribute& attribute : given.attributes())
      set_attr(node.attrs, attribute.name(), read(attribute));
    resolve_signature(node);

    const Role role = node.op->def.role;
    require(role != Role::call, "must have been inlined");
    require(role != Role::parameter || node.control_inputs.empty(), "cannot wait for a node");
    if (role == Role::send || role == Role::receive) {
      require(crosses_tasks(node) && kind_of(node.attr(peer_hint)) == AttrKind::integer,
              "must name another task");
    }
    require(std::ssize(node.outputs) == given.outputs_size(), "has ", node.outputs.size(),
            " outputs, not ", given.outputs_size());
    for (int i = 0; i < given.outputs_size(); ++i) {
      const TensorType type = read_type(given.outputs(i));
      require(type.dtype == node.outputs[i].dtype, "output ", i, " is ", node.outputs[i].dtype,
              ", not ", type.dtype);
      node.outputs[i] = type;
    }
  }

  Attr read(const proto::Subgraph::Attribute& attribute) {
    if (attribute.has_tensor()) {
      require(attribute.tensor() < tensors_.size() && tensors_[attribute.tensor()],
              "the message has no tensor ", attribute.tensor());
      return tensors_[attribute.tensor()];
    }
    proto::AttrValue value = attribute.value();
    const auto take_body = [&](const proto::NameAttrList& reference) {
      std::size_t number = 0;
      require(absl::SimpleAtoi(reference.name(), &number) && number < earlier_.size() &&
                  earlier_[number].function,
              "there is no unused subgraph ", quote(reference.name()));
      depth_ = std::max(depth_, earlier_[number].depth + 1);
      return std::exchange(earlier_[number].function, nullptr);
    };
    return take_attr(value, take_body, repeat_budget_);
  }

  const Tensors& tensors_;
  const Registry& registry_;
  std::vector<Earlier> earlier_;
  // How deeply bodies nest in the subgraph that is being read.
  int depth_ = 0;
  std::int64_t repeat_budget_ = 0;
};

}  // namespace

void write_subgraphs(const Function& function, proto::RegisterGraph& out, Tensors& tensors) {
  const auto write_body = [&](const Function& body) {
    write_subgraphs(body, out, tensors);
    return cat(out.subgraphs_size() - 1);
  };
  proto::Subgraph subgraph;
  subgraph.set_name(function.name);
  for (const Node& node : function.nodes) {
    proto::Subgraph::Node& written = *subgraph.add_nodes();
    written.set_name(node.name);
    written.set_op(node.op_name);
    written.set_device(node.device);
    write_outputs(node.inputs, *written.mutable_inputs());
    for (const Node* input : node.control_inputs) written.add_control_inputs(input->id);
    for (const TensorType& type : node.outputs) write_type(type, *written.add_outputs());
    for (const auto& [name, attr] : node.attrs) {
      if (!matters_to_running(node, name, kind_of(attr))) continue;
      proto::Subgraph::Attribute& attribute = *written.add_attributes();
      attribute.set_name(name);
      if (kind_of(attr) == AttrKind::tensor) {
        attribute.set_tensor(static_cast<std::uint32_t>(tensors.size()));
        tensors.push_back(attr_as<Tensor>(attr));
      } else {
        to_proto(attr, write_body, *attribute.mutable_value());
      }
    }
  }
  for (const Node* parameter : function.parameters) subgraph.add_parameters(parameter->id);
  write_outputs(function.results, *subgraph.mutable_results());
  *out.add_subgraphs() = std::move(subgraph);
}

FunctionRef read_subgraphs(const proto::RegisterGraph& graph, const Tensors& tensors,
                           const Registry& registry, const Localizer& localize) {
  return Reader(tensors, registry).run(graph, localize);
}

}  // namespace weft
