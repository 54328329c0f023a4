#include "graph/legacy/reference_variables.h"

#include <algorithm>
#include <bitset>
#include <optional>

#include "core/text.h"
#include "graph/legacy/graph_editor.h"
#include "graph/legacy/reference_ops.h"

namespace weft {
namespace {

using proto::NodeDef;
using Kind = ReferenceOp::Kind;
using Source = GraphEditor::Source;

// Variables share bits, which keeps the pass linear. Mistaking one variable for another only makes
// a node read its variable when it runs, as it does in TensorFlow.
using VariableSet = std::bitset<512>;

// What an output that was a reference has become.
struct Reference {
  std::string handle;
  // A node that must run before the variable is used, or empty.
  std::string after;
  proto::DataType dtype = proto::DT_INVALID;
  VariableSet variables;
  // The VarHandleOp, unless it may be one of several.
  NodeDef* declaration = nullptr;
  // Whether the original output now gives the variable's value.
  bool has_value = true;
  // An Identity of a reference is no reference, but TensorFlow lets it share the variable's
  // memory. Programs rely on its showing the updates that its user waits for.
  bool is_alias = false;
};

// What is known of an original node that has been visited.
struct Visited {
  // The node that now does its work, if that is another.
  const NodeDef* worker = nullptr;
  std::optional<Reference> reference;
  // The variables that it, or a node that it depends on, changes.
  VariableSet updated;
  int loop_depth = 0;
  bool is_switch = false;
  // For a RefNextIteration: whether its Merge takes a handle, and not a value.
  bool returns_handle = false;
  // Whether it gives a table's or a queue's handle where it gave a string.
  bool is_retyped = false;
};

proto::AttrValue& attr(NodeDef& node, const std::string& name) {
  return (*node.mutable_attr())[name];
}

// Removes the attribute, and gives what it was.
proto::AttrValue take_attr(NodeDef& node, const std::string& name) {
  proto::AttrValue value = std::move(attr(node, name));
  node.mutable_attr()->erase(name);
  return value;
}

void wait_for(NodeDef& node, const std::string& other) {
  if (!other.empty()) node.add_input('^' + other);
}

void make_read(NodeDef& node, const Reference& reference) {
  node.set_op("ReadVariableOp");
  node.add_input(reference.handle);
  wait_for(node, reference.after);
  attr(node, "dtype").set_type(reference.dtype);
}

class Converter {
 public:
  explicit Converter(proto::GraphDef& graph) : editor_(graph), visited_(editor_.original_count()) {}

  void run() {
    for (const int position : editor_.order()) visit(position);
    for (const auto& [assignment, declaration] : validated_) check_shape(*assignment, *declaration);
    for (const int position : editor_.order()) follow_colocations(editor_.node(position));
    for (NodeDef* worker : workers_) follow_colocations(*worker);
  }

 private:
  // The node that is being visited.
  struct Current {
    NodeDef& node;
    Visited& result;
    const std::vector<Source>& sources;
    int data_inputs = 0;
    // The variables that at least two of its inputs come after updates of.
    VariableSet updated_twice;
  };

  std::optional<Reference> reference_at(const Source& source) const {
    const Visited& producer = visited_[source.node];
    if (!producer.reference || (source.output != 0 && !producer.is_switch)) return std::nullopt;
    Reference reference = *producer.reference;
    if (source.output != 0) reference.handle += cat(':', source.output);
    return reference;
  }

  bool takes_references(const Current& current, int count) {
    const auto is_reference = [&](const Source& source) {
      const std::optional<Reference> reference = reference_at(source);
      return reference ? !reference->is_alias : is_back_edge(source);
    };
    return count > 0 && count <= current.data_inputs && reference_at(current.sources[0]) &&
           std::all_of(current.sources.begin(), current.sources.begin() + count, is_reference);
  }

  bool is_back_edge(const Source& source) {
    return editor_.node(source.node).op() == "RefNextIteration";
  }

  const std::string& worker_name(const Source& source) {
    const NodeDef* worker = visited_[source.node].worker;
    return (worker ? *worker : editor_.node(source.node)).name();
  }

  void visit(int position) {
    Current current{editor_.node(position), visited_[position], editor_.sources(position)};
    NodeDef& node = current.node;
    Visited& result = current.result;
    for (int i = 0; i < node.input_size(); ++i) {
      const Source& source = current.sources[i];
      const Visited& producer = visited_[source.node];
      current.updated_twice |= result.updated & producer.updated;
      result.updated |= producer.updated;
      result.loop_depth = std::max(result.loop_depth, producer.loop_depth);
      if (!source.is_control) ++current.data_inputs;
      if (source.is_control && producer.worker) node.set_input(i, '^' + worker_name(source));
    }

    ReferenceOp op = reference_op(node.op());
    if (node.op() == "RefMerge") op.references = current.data_inputs;
    if (node.op() == "RefNextIteration" && !result.returns_handle) op.references = 0;
    const bool has_references = op.kind >= Kind::update && op.kind <= Kind::forward &&
                                takes_references(current, op.references);
    read_inputs(current, has_references ? op.references : 0);
    if (node.op() == "Enter" || node.op() == "RefEnter") ++result.loop_depth;
    if (node.op() == "Exit" || node.op() == "RefExit") --result.loop_depth;

    if (op.kind == Kind::variable) {
      convert_variable(current);
    } else if (!has_references) {
      convert_plain(current, op);
    } else if (op.kind == Kind::forward) {
      convert_forward(current, op);
    } else {
      convert_use(current, op);
    }
  }

  // Gives a read of its own to each input from `first` on whose original output would be stale.
  void read_inputs(Current& current, int first) {
    // A Merge runs without waiting for all its inputs.
    const bool waits = !current.node.op().ends_with("Merge");
    const bool in_loop = current.result.loop_depth > 0;
    const bool has_controls = current.data_inputs < current.node.input_size();
    std::vector<NodeDef*> reads;
    VariableSet read_variables;
    for (int i = first; i < current.data_inputs; ++i) {
      const std::optional<Reference> reference = reference_at(current.sources[i]);
      if (!reference) continue;
      const VariableSet updated_by_others =
          current.updated_twice |
          (current.result.updated & ~visited_[current.sources[i].node].updated);
      const bool is_late = (updated_by_others & reference->variables).any() ||
                           (!reference->is_alias && (has_controls || in_loop));
      if (reference->has_value && !(waits && is_late)) continue;
      reads.push_back(&editor_.add(current.node, cat("read_", i), ""));
      make_read(*reads.back(), *reference);
      current.node.set_input(i, reads.back()->name());
      read_variables |= reference->variables;
    }
    if (reads.empty() || !waits) return;

    // Waiting for other inputs than these would stop a feed from replacing them.
    std::vector<std::string> awaited;
    for (const Source& source : current.sources) {
      if (source.is_control || in_loop || (visited_[source.node].updated & read_variables).any())
        awaited.push_back(worker_name(source));
    }
    if (awaited.empty()) return;
    NodeDef& gate = editor_.add(current.node, "ready", "NoOp");
    for (const std::string& name : awaited) wait_for(gate, name);
    for (NodeDef* read : reads) wait_for(*read, gate.name());
  }

  // The node that takes over the work, so that the original name can give a value. Nothing inside
  // a loop can be fed or fetched, so there the node stays one.
  NodeDef& take_over(Current& current, std::string_view suffix, const std::string& op) {
    current.node.mutable_attr()->erase("_output_shapes");
    current.node.set_op(op);
    if (current.result.loop_depth > 0) return current.node;
    workers_.push_back(&editor_.split_off(current.node, suffix));
    current.result.worker = workers_.back();
    return *workers_.back();
  }

  void convert_variable(Current& current) {
    const std::string op = current.node.op();
    const std::string& name = current.node.name();
    NodeDef& handle = take_over(current, "handle", "VarHandleOp");
    handle.mutable_attr()->erase("var_name");
    if (attr(handle, "shared_name").s().empty()) attr(handle, "shared_name").set_s(name);
    attr(handle, variable_name_hint).set_s(op == "TemporaryVariable" ? "" : name);
    proto::TensorShapeProto& shape = *attr(handle, "shape").mutable_shape();
    // The first version of the op could not tell a scalar from an unknown shape.
    if (op == "Variable" && shape.dim_size() == 0) shape.set_unknown_rank(true);

    Reference reference{
        .handle = handle.name(), .dtype = attr(handle, "dtype").type(), .declaration = &handle};
    const std::size_t bit =
        bits_.try_emplace(attr(handle, "shared_name").s(), bits_.size()).first->second;
    reference.variables.set(bit % reference.variables.size());
    give(current, std::move(reference));
  }

  // Makes the current node's first output stand for `reference`.
  static void give(Current& current, Reference reference) {
    reference.has_value = current.result.worker != nullptr;
    if (reference.has_value) make_read(current.node, reference);
    current.result.reference = std::move(reference);
  }

  void convert_use(Current& current, const ReferenceOp& op) {
    Reference first = *reference_at(current.sources[0]);
    const bool is_assignment = current.node.op() == "Assign";
    const bool is_query = op.kind == Kind::query;
    const bool changes = !is_query || current.node.op() == "CountUpTo";
    NodeDef& use = is_query ? current.node : take_over(current, "update", op.replacement);
    use.set_op(op.replacement);
    if (is_query) {
      for (const char* obsolete : {"dtype", "var_name"}) use.mutable_attr()->erase(obsolete);
    }
    if (op.renames_type) {
      attr(use, "dtype") = take_attr(use, "T");
      use.mutable_attr()->erase("use_locking");
    }
    if (is_assignment) note_assignment(use, first.declaration);

    for (int i = 0; i < op.references; ++i) {
      const Source& source = current.sources[i];
      const std::optional<Reference> reference = reference_at(source);
      if (!reference) continue;
      use.set_input(i, reference->handle);
      wait_for(use, reference->after);
      // What a step computes from the variable itself is to see it as it was before the step.
      // An assignment cannot wait for that read, since it may be the one that initialises.
      const bool is_direct = visited_[source.node].worker == reference->declaration;
      if (changes && !is_assignment && is_direct && reference->has_value &&
          (current.result.updated & reference->variables).none()) {
        wait_for(use, editor_.node(source.node).name());
      }
      if (changes) current.result.updated |= reference->variables;
    }
    if (is_query) return;
    first.after = use.name();
    give(current, std::move(first));
  }

  void note_assignment(NodeDef& assignment, NodeDef* declaration) {
    if (!assignment.attr().contains("validate_shape"))
      attr(assignment, "validate_shape").set_b(true);
    if (!declaration) return;
    if (attr(assignment, "validate_shape").b()) {
      validated_.emplace_back(&assignment, declaration);
    } else {
      proto::TensorShapeProto& shape = *attr(*declaration, "shape").mutable_shape();
      shape.clear_dim();
      shape.set_unknown_rank(true);
    }
  }

  // Unlike a reference variable, a resource has no shape to check until it is initialised.
  void check_shape(NodeDef& assignment, NodeDef& declaration) {
    if (attr(declaration, "shape").shape().unknown_rank()) return;
    if (assignment.input_size() < 2 || assignment.input(1).starts_with('^')) return;
    NodeDef& checked = editor_.add(assignment, "value", "EnsureShape");
    checked.set_device(assignment.device());
    checked.add_input(assignment.input(1));
    attr(checked, "T") = attr(assignment, "dtype");
    attr(checked, "shape") = attr(declaration, "shape");
    assignment.set_input(1, checked.name());
  }

  void convert_forward(Current& current, const ReferenceOp& op) {
    const Reference first = *reference_at(current.sources[0]);
    NodeDef& forward = take_over(current, "handle", op.replacement);
    attr(forward, "T").set_type(proto::DT_RESOURCE);
    Reference result{
        .handle = forward.name(), .dtype = first.dtype, .declaration = first.declaration};
    for (int i = 0; i < op.references; ++i) {
      const std::optional<Reference> reference = reference_at(current.sources[i]);
      if (!reference) {
        visited_[current.sources[i].node].returns_handle = true;
        continue;
      }
      forward.set_input(i, ready_handle(forward, *reference, i));
      result.variables |= reference->variables;
      if (reference->declaration != result.declaration) result.declaration = nullptr;
    }

    if (op.replacement == "Switch") {
      current.result.is_switch = true;
      if (current.result.worker) keep_switch(current, forward, first);
      // Reading before the Switch would fail where it guards an uninitialised variable.
      result.has_value = false;
      current.result.reference = std::move(result);
    } else if (op.replacement == "Merge" && current.result.worker) {
      keep_merge(current.node, result);
      current.result.reference = std::move(result);
    } else {
      give(current, std::move(result));
    }
  }

  // A handle that arrives only once the variable is ready, and is dead if it never will be.
  std::string ready_handle(const NodeDef& user, const Reference& reference, int input) {
    if (reference.after.empty()) return reference.handle;
    NodeDef& ready = editor_.add(user, cat("input_", input), "Identity");
    ready.add_input(reference.handle);
    wait_for(ready, reference.after);
    attr(ready, "T").set_type(proto::DT_RESOURCE);
    return ready.name();
  }

  // These two are for fetches of both of the original's outputs.
  void keep_switch(Current& current, const NodeDef& forward, const Reference& input) {
    NodeDef& read = editor_.add(current.node, "read", "");
    make_read(read, input);
    *current.node.mutable_input() = forward.input();
    current.node.set_input(0, read.name());
    attr(current.node, "T").set_type(input.dtype);
  }

  void keep_merge(NodeDef& node, const Reference& merged) {
    NodeDef& read = editor_.add(node, "read", "");
    make_read(read, merged);
    node.set_op("IdentityN");
    node.add_input(read.name());
    node.add_input(merged.handle + ":1");
    for (const auto dtype : {merged.dtype, proto::DT_INT32})
      attr(node, "T").mutable_list()->add_type(dtype);
  }

  // A node that takes no variable by reference. Freezing leaves RefSwitches on constants, too.
  void convert_plain(Current& current, const ReferenceOp& op) {
    NodeDef& node = current.node;
    if (op.kind == Kind::forward || op.kind == Kind::string_handle) node.set_op(op.replacement);
    if (current.data_inputs == 0) {
      current.result.is_retyped = op.kind == Kind::string_handle;
    } else if (visited_[current.sources[0].node].is_retyped &&
               reference_op("Ref" + node.op()).kind == Kind::forward) {
      attr(node, "T").set_type(proto::DT_RESOURCE);
      current.result.is_retyped = true;
    } else if (auto alias = reference_at(current.sources[0]); alias && node.op() == "Identity") {
      alias->after = node.name();
      alias->has_value = alias->is_alias = true;
      current.result.reference = std::move(alias);
    }
    if (current.result.is_retyped) node.mutable_attr()->erase("_output_shapes");
  }

  // A step may need a variable's handle without its read, so the handle is what to stay with.
  void follow_colocations(NodeDef& node) {
    constexpr std::string_view prefix = "loc:@";
    if (!node.attr().contains("_class")) return;
    for (std::string& group : *attr(node, "_class").mutable_list()->mutable_s()) {
      if (!group.starts_with(prefix)) continue;
      const int position = editor_.position_of(std::string_view(group).substr(prefix.size()));
      if (position >= 0 && position < editor_.original_count())
        group = cat(prefix, worker_name({position}));
    }
  }

  GraphEditor editor_;
  std::vector<Visited> visited_;
  std::vector<NodeDef*> workers_;
  // By shared name.
  std::unordered_map<std::string, std::size_t> bits_;
  // Assignments that must keep their variable's declared shape, and those variables.
  std::vector<std::pair<NodeDef*, NodeDef*>> validated_;
};

}  // namespace

void convert_reference_variables(proto::GraphDef& graph) {
  const auto is_legacy = [](const NodeDef& node) {
    return reference_op(node.op()).kind != Kind::none;
  };
  if (std::ranges::any_of(graph.node(), is_legacy)) Converter(graph).run();
}

}  // namespace weft
