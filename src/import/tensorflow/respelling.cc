#include "import/tensorflow/respelling.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "core/text.h"
#include "formats/tensor_proto.h"
#include "proto/weft/graph.pb.h"

namespace weft {
namespace {

constexpr std::string_view dense_table_op = "MutableDenseHashTableV2";
constexpr const char* table_marks[] = {"empty_key", "deleted_key"};

using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;

class Respeller {
 public:
  Respeller(NodeDefs& nodes, bool is_in_function) : nodes_(nodes), is_in_function_(is_in_function) {
    const int count = nodes.size();
    for (int i = 0; i < count; ++i) {
      proto::NodeDef& node = nodes[i];
      if (node.op() == dense_table_op) give_marks_as_inputs(node);
      if (node.op() == "Dequantize" && node.input_size() > 0) read_as_quantized(node);
      if (node.op() == "QuantizeV2") write_as_quantized(node);
    }
    for (proto::NodeDef& node : nodes) {
      for (std::string& input : *node.mutable_input()) {
        if (cast_of(input) != output_of(node)) input = cast_of(input);
      }
    }
  }

  // What to read in place of an output.
  std::string cast_of(const std::string& output) const {
    const auto found = casts_.find(output);
    return found == casts_.end() ? output : found->second;
  }

 private:
  std::string output_of(const proto::NodeDef& node) const {
    return node.name() + (is_in_function_ ? ":output:0" : "");
  }

  proto::NodeDef& add(const proto::NodeDef& beside, const char* role, const char* op) {
    if (names_.empty()) {
      for (const proto::NodeDef& node : nodes_) names_.insert(node.name());
    }
    std::string name = cat(beside.name(), '/', role);
    while (!names_.insert(name).second) name += '_';
    proto::NodeDef& node = *nodes_.Add();
    node.set_name(name);
    node.set_op(op);
    node.set_device(beside.device());
    return node;
  }

  std::string add_bitcast(const proto::NodeDef& beside, const std::string& input,
                          proto::DataType from, proto::DataType to) {
    proto::NodeDef& node = add(beside, "bits", "Bitcast");
    node.add_input(input);
    (*node.mutable_attr())["T"].set_type(from);
    (*node.mutable_attr())["type"].set_type(to);
    return output_of(node);
  }

  // Makes "T" the quantised type, and gives the plain one and that.
  static std::pair<proto::DataType, proto::DataType> quantize_type(proto::NodeDef& node) {
    proto::AttrValue& attr = (*node.mutable_attr())["T"];
    const proto::DataType plain = attr.type();
    attr.set_type(quantized_type(from_proto(plain)));
    return {plain, attr.type()};
  }

  void read_as_quantized(proto::NodeDef& node) {
    const auto [plain, quantized] = quantize_type(node);
    node.set_input(0, add_bitcast(node, node.input(0), plain, quantized));
  }

  void write_as_quantized(proto::NodeDef& node) {
    const auto [plain, quantized] = quantize_type(node);
    casts_[output_of(node)] = add_bitcast(node, output_of(node), quantized, plain);
  }

  void give_marks_as_inputs(proto::NodeDef& table) {
    auto& attrs = *table.mutable_attr();
    if (!attrs.contains(table_marks[0]) || !attrs.contains(table_marks[1])) return;
    const auto control_inputs = table.input();
    table.clear_input();
    for (const char* mark : table_marks) {
      proto::NodeDef& constant = add(table, mark, "Const");
      (*constant.mutable_attr())["dtype"].set_type(attrs[mark].tensor().dtype());
      (*constant.mutable_attr())["value"] = attrs[mark];
      attrs.erase(mark);
      table.add_input(output_of(constant));
    }
    table.mutable_input()->MergeFrom(control_inputs);
  }

  NodeDefs& nodes_;
  bool is_in_function_;
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_map<std::string, std::string> casts_;
};

}  // namespace

void respell_imported(Node& node) {
  if (!node.is(dense_table_op) || node.defect || node.inputs.size() != 2) return;
  if (!constant_value(node.inputs[0]) || !constant_value(node.inputs[1])) {
    node.defect = Error(Code::unimplemented, "empty_key and deleted_key must be constants");
    return;
  }
  for (const int i : {0, 1}) set_attr(node.attrs, table_marks[i], *constant_value(node.inputs[i]));
  node.inputs.clear();
}

void respell_exported(proto::GraphDef& graph) {
  const Respeller respeller(*graph.mutable_node(), false);
}

void respell_exported(proto::FunctionDef& function) {
  const Respeller respeller(*function.mutable_node_def(), true);
  for (auto& result : *function.mutable_ret()) result.second = respeller.cast_of(result.second);
}

}  // namespace weft
