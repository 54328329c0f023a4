#include "model/quantization/onnx_weights.h"

#include <algorithm>

#include "core/text.h"
#include "graph/build/builder.h"
#include "graph/op/function_signature.h"
#include "import/onnx/block_matrix.h"

namespace weft::quantization {
namespace {

namespace wire = onnx::wire;
using Names = std::vector<std::string>;
using Integers = std::initializer_list<std::pair<const char*, int64_t>>;

// How the name of a node ends that gives all of a narrow weight.
constexpr std::string_view mark = "/rounded_by_weft";
constexpr char microsoft[] = "com.microsoft";

int number_of(DType dtype) {
  int number = 1;
  while (&onnx::element_type(number) != &onnx::element_type(dtype)) ++number;
  return number;
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

const wire::Attribute* attribute_of(const wire::Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes(), name, &wire::Attribute::name);
  return found == node.attributes().end() ? nullptr : &*found;
}

int64_t integer_of(const wire::Node& node, std::string_view name) {
  const wire::Attribute* attribute = attribute_of(node, name);
  return attribute ? attribute->integer() : 0;
}

// Protobuf bounds how deeply graphs nest.
void count_uses(const wire::Graph& graph, std::map<std::string, int>& uses) {
  for (const wire::ValueInfo& output : graph.outputs()) ++uses[output.name()];
  for (const wire::Node& node : graph.nodes()) {
    for (const std::string& name : node.inputs()) ++uses[name];
    for (const wire::Attribute& attribute : node.attributes()) {
      if (attribute.has_graph()) count_uses(attribute.graph(), uses);
    }
  }
}

class Writer {
 public:
  Writer(const std::map<std::string, Weight>& weights, onnx::File& file)
      : weights_(weights), file_(file), graph_(*file.model.mutable_graph()) {}

  void run() {
    count_uses(graph_, uses_);
    for (const wire::Node& node : graph_.nodes()) {
      if (is_product(node)) ++products_[node.inputs(1)];
      if (is_look_up(node)) ++look_ups_[node.inputs(0)];
    }
    remove_floats();
    google::protobuf::RepeatedPtrField<wire::Node> nodes;
    nodes.Swap(graph_.mutable_nodes());
    for (const auto& [name, weight] : weights_) weight.halves ? add_halves(name) : add_matrix(name);
    for (wire::Node& node : nodes) {
      if (node.op() == "Constant" && node.outputs_size() == 1 && weights_.contains(node.outputs(0)))
        continue;
      if (is_product(node) && is_only_multiplied(node.inputs(1))) {
        add_product(node);
      } else if (is_look_up(node)) {
        add_rows(node.inputs(0), node.inputs(1), node.outputs(0), node.name());
      } else {
        *graph_.add_nodes() = std::move(node);
      }
    }
  }

 private:
  // Whether it names an f32 matrix that was quantised with its rows, or its columns, as outputs.
  bool has_outputs_along(const std::string& name, int axis) const {
    const auto found = weights_.find(name);
    if (found == weights_.end()) return false;
    const Weight& weight = found->second;
    return !weight.halves && weight.dtype == f32 && weight.dims.size() == 2 &&
           weight.layout->outputs == weight.dims[axis] &&
           weight.layout->arrangement ==
               Arrangement(product(weight.dims)).transposed(weight.dims, {axis, 1 - axis});
  }

  static bool is_binary(const wire::Node& node, std::string_view op) {
    return node.op() == op && is_standard(node.domain()) && node.inputs_size() >= 2 &&
           node.outputs_size() == 1;
  }

  bool is_product(const wire::Node& node) const {
    const auto is_one = [&](const char* name) {
      return !attribute_of(node, name) || attribute_of(node, name)->real() == 1;
    };
    const bool is_plain =
        is_binary(node, "MatMul") || (is_binary(node, "Gemm") && is_one("alpha") &&
                                      is_one("beta") && !integer_of(node, "transA"));
    return is_plain && has_outputs_along(node.inputs(1), integer_of(node, "transB") ? 0 : 1);
  }

  bool is_look_up(const wire::Node& node) const {
    return is_binary(node, "Gather") && integer_of(node, "axis") == 0 &&
           has_outputs_along(node.inputs(0), 0);
  }

  bool is_only_multiplied(const std::string& name) { return products_[name] == uses_[name]; }

  void remove_floats() {
    // Before version 4, every initialiser had to be listed as an input.
    const bool were_listed = file_.model.ir_version() < 4;
    if (were_listed) file_.model.set_ir_version(4);
    google::protobuf::RepeatedPtrField<wire::Tensor> initializers;
    initializers.Swap(graph_.mutable_initializers());
    std::map<int, Tensor> elements = std::exchange(file_.weights, {});
    for (int index = 0; index < initializers.size(); ++index) {
      const std::string name = initializers[index].name();
      auto& inputs = *graph_.mutable_inputs();
      const auto listed = std::ranges::find(inputs, name, &wire::ValueInfo::name);
      if (were_listed && listed != inputs.end()) inputs.erase(listed);
      if (weights_.contains(name)) continue;
      if (elements.contains(index)) file_.weights[graph_.initializers_size()] = elements[index];
      *graph_.add_initializers() = std::move(initializers[index]);
    }
  }

  std::string add_initializer(const std::string& name, const Tensor& value) {
    file_.weights[graph_.initializers_size()] = value;
    wire::Tensor& tensor = *graph_.add_initializers();
    tensor.set_name(name);
    tensor.set_element_type(number_of(value.dtype()));
    for (const int64_t size : value.shape().dims()) tensor.add_dims(size);
    return name;
  }

  wire::Node& add_node(const char* op, const Names& inputs, const std::string& output,
                       Integers attributes = {}) {
    constexpr int integer_kind = 2;
    wire::Node& node = *graph_.add_nodes();
    node.set_op(op);
    for (const std::string& input : inputs) node.add_inputs(input);
    node.add_outputs(output);
    for (const auto& [name, value] : attributes) {
      wire::Attribute& attribute = *node.add_attributes();
      attribute.set_name(name);
      attribute.set_kind(integer_kind);
      attribute.set_integer(value);
    }
    return node;
  }

  // It gives its output's name.
  std::string add_step(const char* op, const Names& inputs, Integers attributes = {}) {
    return add_node(op, inputs, cat(inputs[0], '/', op, graph_.nodes_size()), attributes)
        .outputs(0);
  }

  void put_in_microsofts_domain(wire::Node& node) {
    node.set_domain(microsoft);
    if (std::ranges::count(file_.model.opsets(), microsoft, &wire::Opset::domain) > 0) return;
    wire::Opset& opset = *file_.model.add_opsets();
    opset.set_domain(microsoft);
    opset.set_version(1);
  }

  void add_halves(const std::string& name) {
    constexpr int first_with_bf16 = 13;
    for (const wire::Opset& opset : file_.model.opsets()) {
      if (!is_standard(opset.domain()) || opset.version() >= first_with_bf16) continue;
      fail(Code::unimplemented, "ONNX has bf16 from opset ", first_with_bf16,
           ", and this file is of ", opset.version(),
           "; save it as a SavedModel or a .pb, or convert it to a later opset first");
    }
    add_node("Cast", {add_initializer(name + "/bf16", weights_.at(name).halves)}, name,
             {{"to", number_of(f32)}})
        .set_name(cat(name, mark));
  }

  static int64_t group_of(const QuantizedMatrix& matrix) {
    return matrix.codes.shape()[2] * 32 / matrix.bits;
  }
  // GatherBlockQuantized's rows have no padding, so an odd number of codes takes a byte each.
  static int table_bits(const QuantizedMatrix& matrix) {
    return matrix.inputs % 2 ? 8 : matrix.bits;
  }

  void add_matrix(const std::string& name) {
    const Weight& weight = weights_.at(name);
    const QuantizedMatrix& matrix = weight.quantized;
    add_node("Cast", {add_initializer(name + "/stored_scales", onnx::scales_by_rows(matrix))},
             name + "/scales", {{"to", number_of(f32)}});
    if (matrix.input_scales) add_initializer(name + "/input_scales", matrix.input_scales);
    if (is_only_multiplied(name)) {
      const int64_t group = group_of(matrix), groups = matrix.codes.shape()[1];
      add_initializer(name + "/codes",
                      onnx::codes_by_rows(matrix, groups * group, matrix.bits, 0)
                          .reshaped({matrix.outputs, groups, group * matrix.bits / 8}));
      return;
    }
    const int bits = table_bits(matrix);
    add_initializer(name + "/codes",
                    onnx::codes_by_rows(matrix, matrix.inputs, bits,
                                        (1 << (bits - 1)) - (1 << (matrix.bits - 1))));
    if (look_ups_[name] != uses_[name]) add_whole(name, weight);
  }

  void add_whole(const std::string& name, const Weight& weight) {
    const Tensor all = Tensor::of(first_axes(int(weight.quantized.outputs))).cast(i32);
    std::string last = name + "/rows";
    add_rows(name, add_initializer(name + "/all", all), last, cat(name, mark));
    const auto reshape_to = [&](const Dims& dims) {
      last = add_step("Reshape", {last, add_initializer(last + "/shape", Tensor::of(dims))});
    };
    if (const Arrangement back = weight.layout->arrangement.inverse(); !back.is_identity()) {
      constexpr int integers_kind = 7;
      reshape_to(back.dims());
      last = add_step("Transpose", {last});
      wire::Attribute& order = *graph_.mutable_nodes()->rbegin()->add_attributes();
      order.set_name("perm");
      order.set_kind(integers_kind);
      for (const int64_t axis : back.order()) order.add_integers(axis);
    }
    reshape_to(weight.dims);
    add_node("Cast", {last}, name, {{"to", number_of(weight.dtype)}});
  }

  // The last node gets the `label`.
  void add_rows(const std::string& name, const std::string& indices, const std::string& output,
                const std::string& label) {
    const QuantizedMatrix& matrix = weights_.at(name).quantized;
    const std::string rows = matrix.input_scales ? output + "/unscaled" : output;
    put_in_microsofts_domain(
        add_node("GatherBlockQuantized", {name + "/codes", indices, name + "/scales"}, rows,
                 {{"bits", table_bits(matrix)}, {"block_size", group_of(matrix)}}));
    if (matrix.input_scales) add_node("Mul", {rows, name + "/input_scales"}, output);
    graph_.mutable_nodes()->rbegin()->set_name(label);
  }

  void add_product(const wire::Node& node) {
    constexpr int int8_accuracy = 4;
    const std::string &name = node.inputs(1), &output = node.outputs(0);
    const QuantizedMatrix& matrix = weights_.at(name).quantized;
    const bool has_bias = node.inputs_size() > 2 && !node.inputs(2).empty();
    const std::string x = matrix.input_scales
                              ? add_step("Mul", {node.inputs(0), name + "/input_scales"})
                              : node.inputs(0);
    const std::string y = has_bias ? output + "/unbiased" : output;
    wire::Node& added = add_node("MatMulNBits", {x, name + "/codes", name + "/scales"}, y,
                                 {{"K", matrix.inputs},
                                  {"N", matrix.outputs},
                                  {"bits", matrix.bits},
                                  {"block_size", group_of(matrix)},
                                  {"accuracy_level", int8_accuracy}});
    added.set_name(node.name());
    put_in_microsofts_domain(added);
    if (has_bias) add_node("Add", {y, node.inputs(2)}, output);
  }

  const std::map<std::string, Weight>& weights_;
  onnx::File& file_;
  wire::Graph& graph_;
  // By name: how many nodes use it, and how many of those in each way that has an op of its own.
  std::map<std::string, int> uses_, products_, look_ups_;
};

}  // namespace

void write_narrow_weights(const std::map<std::string, Weight>& weights, onnx::File& file) {
  if (!weights.empty()) Writer(weights, file).run();
}

Marks marks_of(const onnx::File& file, const Graph& graph) {
  Marks marks;
  const auto& aliases = GraphAccess::state(graph).aliases;
  for (const wire::Node& node : file.model.graph().nodes()) {
    if (!node.name().ends_with(mark) || node.inputs_size() == 0 || node.outputs_size() == 0)
      continue;
    const auto found = aliases.find(node.op() == "Cast" ? node.inputs(0) : node.outputs(0));
    if (found != aliases.end()) marks.insert(through_identities(found->second).node);
  }
  return marks;
}

}  // namespace weft::quantization
