// Turning variables into constants. Each edge that carried a variable's handle comes to carry its
// value, into and out of functions too, and each op on the handle becomes its like on a tensor.

#include <algorithm>
#include <map>

#include "core/text.h"
#include "graph/op/blame.h"
#include "graph/op/function_signature.h"
#include "graph/op/resolve.h"
#include "graph/state/resources.h"
#include "model/hints.h"
#include "model/saved_resources.h"
#include "runtime/session/session_access.h"

namespace weft {
namespace {

using DTypes = std::vector<DType>;

class Freezer {
 public:
  Freezer(const Excerpt& excerpt, const std::vector<SavedResource>& resources)
      : excerpt_(excerpt),
        result_(sibling_graph(excerpt.graph)),
        graph_(GraphAccess::state(result_)) {
    for (const Node& node : main_of_excerpt().nodes) graph_.names.claim(node.name);
    for (const SavedResource& resource : resources) {
      if (resource.is_variable()) {
        variables_[resource_name(*resource.handle)] = &resource;
      } else {
        add_table(resource);
      }
    }
  }

  Model run(SessionOptions options) {
    const std::vector<Node*> copies = copy_nodes(main_of_excerpt(), graph_.main, {});
    Signatures signatures = excerpt_.signatures;
    for (auto& [name, signature] : signatures) {
      for (auto* keys : {&signature.inputs, &signature.outputs}) {
        for (auto& [key, value] : *keys) {
          const Output output = GraphAccess::output(value);
          value = GraphAccess::value({copies[output.node->id], output.index});
        }
      }
    }
    return {Session(result_, std::move(options)), std::move(signatures)};
  }

 private:
  const Function& main_of_excerpt() const { return GraphAccess::state(excerpt_.graph).main; }

  // A GraphDef has no step that initialises it, so the first step that needs a table fills it.
  void add_table(const SavedResource& table) {
    Node copy = *table.handle;
    copy.name = graph_.names.claim(copy.name + "/table");
    copy.control_inputs.clear();
    copy.device.clear();
    const Value handle = GraphAccess::value({append_node(graph_, std::move(copy)), 0});
    const Graph::Guard scope = result_.scope("fill_table");
    const Value size = result_.apply("LookupTableSizeV2", {handle})[0];
    const Value is_empty =
        result_.apply("Equal", {size, result_.constant(Tensor::scalar<std::int64_t>(0))})[0];
    const auto branch = [&](bool fills) {
      FunctionBuilder builder(result_, fills ? "fill_table" : "keep_table");
      const Value inner = builder.parameter(GraphAccess::output(handle).type());
      if (fills)
        result_.effect("LookupTableImportV2", {inner, result_.constant(table.contents[0]),
                                               result_.constant(table.contents[1])});
      return make_attr(builder.finish({result_.constant(Tensor::scalar(fills))}));
    };
    const Attrs attrs{
        {"then_branch", branch(true)}, {"else_branch", branch(false)}, {"Tout", DTypes{boolean}}};
    Node* const filled = GraphAccess::node(result_.effect("If", {is_empty, handle}, attrs));
    (table.is_named_in_functions ? before_calls_ : before_handle_[table.handle]).push_back(filled);
  }

  std::vector<Node*> copy_nodes(const Function& from, Function& to,
                                const std::vector<Output>& arguments) {
    std::vector<Node*> roots = from.effects;
    for (const Output& result : from.results) roots.push_back(result.node);
    const bool is_main = &to == &graph_.main;
    const std::vector<bool> is_live =
        is_main ? std::vector(from.nodes.size(), true) : ancestors(from, roots);
    std::vector<Node*> copies(from.nodes.size());
    for (std::size_t i = 0; i < from.parameters.size(); ++i) {
      Node* const parameter = copies[from.parameters[i]->id] =
          to.parameters.emplace_back(to.add(*from.parameters[i]));
      if (!variable_on_.contains(arguments[i])) continue;
      parameter->outputs = {{arguments[i].type().dtype}};
      set_attr(parameter->attrs, "T", parameter->outputs[0].dtype);
      variable_on_[{parameter, 0}] = variable_on_[arguments[i]];
    }
    for (const Node& node : from.nodes) {
      if (copies[node.id] || !is_live[node.id]) continue;
      Node copy = node;
      // A frozen graph travels, and TensorFlow refuses devices that it does not have.
      copy.device.clear();
      for (Output& input : copy.inputs) input.node = copies[input.node->id];
      for (Node*& input : copy.control_inputs) input = copies[input->id];
      if (is_main) wait_for_tables(node, copy);
      copies[node.id] = add_frozen(std::move(copy), to);
      if (is_main) graph_.names.bind(copies[node.id]);
    }
    return copies;
  }

  void wait_for_tables(const Node& original, Node& copy) {
    // A handle is looked up once for all steps, whatever it waits for, so its users wait.
    std::vector<Node*> waits =
        functions_of(original).empty() ? std::vector<Node*>() : before_calls_;
    for (const Output& input : original.inputs) {
      if (const auto found = before_handle_.find(input.node); found != before_handle_.end())
        waits.push_back(found->second[0]);
    }
    copy.control_inputs.insert(copy.control_inputs.end(), waits.begin(), waits.end());
  }

  Node* add_frozen(Node node, Function& to) {
    const auto variable = node.is("VarHandleOp") && !node.defect
                              ? variables_.find(resource_name(node))
                              : variables_.end();
    if (variable != variables_.end()) return add_constant(std::move(node), *variable->second, to);
    if (node.is("LookupTableInsertV2") || node.is("LookupTableRemoveV2"))
      throw blame(
          node, Error(Code::failed_precondition, "changes a table, so the model cannot be frozen"));
    const auto frozen = std::ranges::find_if(
        node.inputs, [&](Output input) { return variable_on_.contains(input); });
    if (frozen == node.inputs.end() && (node.defect || functions_of(node).empty()))
      return to.add(std::move(node));
    if (node.defect) throw blame(node, *node.defect);

    const std::string name = frozen == node.inputs.end() ? "" : variable_on_[*frozen];
    std::vector<TensorType> outputs = node.outputs;
    try {
      runs_functions(node) ? rewrite_functions(node) : rewrite_use(node, name, to);
      resolve_signature(node);
    } catch (const Error& error) {
      throw blame(node, error);
    }
    std::swap(outputs, node.outputs);
    Node* const added = to.add(std::move(node));
    for (int i = 0; i < std::ssize(outputs); ++i) {
      if (outputs[i].dtype == added->outputs[i].dtype) continue;
      added->outputs[i] = outputs[i];
      variable_on_[{added, i}] = name;
    }
    return added;
  }

  Node* add_constant(Node node, const SavedResource& variable, Function& to) {
    const Tensor& value = variable.contents[0];
    become(node, "Const", {{"value", value}, {"dtype", value.dtype()}});
    if (const std::string* asset = excerpt_.asset_in(value))
      set_attr(node.attrs, asset_hint, *asset);
    node.outputs = {{value.dtype(), value.shape()}};
    Node* const added = to.add(std::move(node));
    variable_on_[{added, 0}] = variable.name;
    return added;
  }

  void become(Node& node, const char* op, Attrs attrs = {}) const {
    node.op_name = op;
    node.op = &graph_.registry.get(op);
    node.attrs = std::move(attrs);
  }

  void rewrite_use(Node& node, const std::string& variable, Function& to) {
    if (node.is("ReadVariableOp")) return become(node, "Identity");
    if (node.is("VariableShape"))
      return become(node, "Shape", {{"out_type", node.attr("out_type")}});
    if (node.is("ResourceGatherNd")) return become(node, "GatherNd");
    if (node.is("ResourceGather")) return rewrite_gather(node, to);
    if (node.is("VarIsInitializedOp") || node.is("DisableCopyOnRead")) {
      node.control_inputs.push_back(node.inputs[0].node);
      node.inputs.clear();
      return node.outputs.empty()
                 ? become(node, "NoOp")
                 : become(node, "Const", {{"value", Tensor::scalar(true)}, {"dtype", boolean}});
    }
    if (node.op->def.purity == Purity::changes_state) {
      fail(Code::failed_precondition, "changes the variable ", quote(variable),
           ", so the model cannot be frozen; keep only the signatures that do not train");
    }
    for (const char* op :
         {"Identity", "IdentityN", "Snapshot", "StopGradient", "Switch", "Merge"}) {
      if (node.is(op)) return erase_attr(node, "T");
    }
    fail(Code::unimplemented, "uses the variable ", quote(variable),
         " in a way that cannot be frozen");
  }

  void rewrite_gather(Node& node, Function& to) {
    std::int64_t batch_dims = node.attr<std::int64_t>("batch_dims");
    if (batch_dims < 0) batch_dims += node.inputs[1].type().shape.rank();
    require(batch_dims >= 0, "needs indices of a known rank to be frozen");
    Node axis{.name = graph_.names.claim(node.name + "/frozen_axis")};
    become(axis, "Const",
           {{"value", Tensor::scalar(static_cast<int>(batch_dims))}, {"dtype", i32}});
    resolve_leniently(axis);
    node.inputs.push_back({to.add(std::move(axis)), 0});
    if (&to == &graph_.main) graph_.names.bind(node.inputs.back().node);
    become(node, "GatherV2", {{"batch_dims", batch_dims}});
  }

  void rewrite_functions(Node& node) {
    const Role role = node.op->def.role;
    const std::vector<Output> arguments(
        node.inputs.begin() + (role == Role::branch || role == Role::select), node.inputs.end());
    DTypes results;
    for (auto& [name, attr] : node.attrs) {
      const bool is_list = kind_of(attr) == AttrKind::functions;
      if (!is_list && kind_of(attr) != AttrKind::function) continue;
      auto functions = is_list ? attr_as<std::vector<FunctionRef>>(attr)
                               : std::vector{attr_as<FunctionRef>(attr)};
      for (FunctionRef& function : functions) {
        function = frozen_function(*function, arguments);
        results.clear();
        for (const Output& result : function->results) results.push_back(result.type().dtype);
      }
      attr = is_list ? make_attr(functions) : make_attr(functions[0]);
    }
    const DTypes& after = role == Role::loop ? dtypes_of(arguments) : results;
    require(after.size() == node.outputs.size(), "does not fit its function");
    if (const Attr* declared = find_attr(node.attrs, "output_shapes");
        declared && !is_empty_list(*declared)) {
      auto shapes = attr_as<std::vector<Shape>>(*declared);
      for (std::size_t i = 0; i < std::min(shapes.size(), after.size()); ++i) {
        if (after[i] != node.outputs[i].dtype) shapes[i] = Shape::unknown();
      }
      set_attr(node.attrs, "output_shapes", shapes);
    }
    for (const char* stale : {"Tin", "T", "_read_only_resource_inputs"}) erase_attr(node, stale);
    if (role != Role::loop) set_attr(node.attrs, "Tout", after);
  }

  static DTypes dtypes_of(const std::vector<Output>& values) {
    DTypes dtypes;
    for (const Output& value : values) dtypes.push_back(value.type().dtype);
    return dtypes;
  }

  FunctionRef frozen_function(const Function& function, const std::vector<Output>& arguments) {
    require(arguments.size() == function.parameters.size(), "does not fit its function");
    FunctionRef& known = functions_[{&function, dtypes_of(arguments)}];
    if (known) return known;
    const auto copy = std::make_shared<Function>();
    copy->name = function.name;
    copy->graph = &graph_;
    const std::vector<Node*> copies = copy_nodes(function, *copy, arguments);
    for (const Output& result : function.results)
      copy->results.push_back({copies[result.node->id], result.index});
    for (const Node* effect : function.effects) copy->effects.push_back(copies[effect->id]);
    graph_.functions.push_back(copy);
    return known = copy;
  }

  const Excerpt& excerpt_;
  Graph result_;
  GraphState& graph_;
  // By the name of the resource.
  std::map<std::string, const SavedResource*> variables_;
  // The new outputs that stand for a variable's handle, and that variable's name.
  std::map<Output, std::string> variable_on_;
  std::map<std::pair<const Function*, DTypes>, FunctionRef> functions_;
  // The nodes that fill tables.
  std::map<const Node*, std::vector<Node*>> before_handle_;
  std::vector<Node*> before_calls_;
};

}  // namespace

Model Model::frozen() const {
  require(!signatures_.empty(), "freezing needs a signature; give one to Model's constructor");
  const Excerpt excerpt = flat_excerpt_of(*this);
  const std::vector<SavedResource> resources = resources_of(excerpt, session_);
  SessionOptions options = options_of(session_);
  options.target.reset();
  return Freezer(excerpt, resources).run(options);
}

}  // namespace weft
