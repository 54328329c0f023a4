#include "import/tensorflow/v1/stack_lists.h"

#include <algorithm>

#include "formats/tensor_proto.h"
#include "graph/autodiff/differentiable.h"

namespace weft {
namespace {

using Source = FrameGraph::Source;

// One of a node's data inputs.
struct Use {
  int node;
  int input;
};

// The Enters, Switches and Identities that a handle passes through, and last the op that takes it.
using Route = std::vector<int>;

class StackConverter {
 public:
  explicit StackConverter(FrameGraph& graph)
      : graph_(graph), uses_(graph.size()), loops_(graph.frames().size()) {
    for (int position = 0; position < graph.size(); ++position) {
      if (frame_of(position) == FrameGraph::nowhere) continue;
      for (int input = 0; const Source& source : sources(position)) {
        if (!source.is_control) uses_[source.node].push_back({position, input++});
      }
      Loop& loop = loops_[frame_of(position)];
      if (graph.is(position, "LoopCond")) loop.conditions.push_back(position);
      if (graph.is(position, "Switch") && data_inputs(position) == 2)
        loop.has_branches |= !graph.is(sources(position)[1].node, "LoopCond");
    }
  }

  void run() {
    for (int stack = 0; stack < std::ssize(uses_); ++stack) {
      if (!graph_.is(stack, "StackV2") || !holds_floats(stack) || data_inputs(stack) != 1 ||
          uses_[stack].size() != 2)
        continue;
      Route push = route_from(uses_[stack][0]), pop = route_from(uses_[stack][1]);
      if (push.empty() || pop.empty()) continue;
      if (!graph_.is(push.back(), "StackPushV2")) std::swap(push, pop);
      if (is_plain_pair(push, pop)) convert(stack, push, pop);
    }
  }

 private:
  struct Loop {
    std::vector<int> conditions;
    bool has_branches = false;
  };

  proto::NodeDef& node(int position) { return *graph_.item(position).node; }
  std::vector<Source>& sources(int position) { return graph_.item(position).sources; }
  int frame_of(int position) { return graph_.item(position).frame; }
  std::ptrdiff_t data_inputs(int position) {
    return std::ranges::count(sources(position), false, &Source::is_control);
  }

  bool holds_floats(int stack) {
    const auto& attrs = node(stack).attr();
    return attrs.contains("elem_type") &&
           is_differentiable(from_proto(attrs.at("elem_type").type()));
  }

  // Empty if the handle also goes elsewhere, or through anything but sound loops and branches.
  Route route_from(Use use) {
    for (Route route; use.input == 0; use = uses_[use.node][0]) {
      route.push_back(use.node);
      if (graph_.is(use.node, "StackPushV2") || graph_.is(use.node, "StackPopV2")) return route;
      const bool enters_loop = graph_.is(use.node, "Enter") &&
                               node(use.node).attr().contains("frame_name") &&
                               loops_[frame_of(use.node)].conditions.size() == 1;
      const bool passes_on =
          enters_loop || graph_.is(use.node, "Identity") || graph_.is(use.node, "Switch");
      if (!passes_on || uses_[use.node].size() != 1) break;
    }
    return {};
  }

  // The outermost loop that it enters, or `nowhere`.
  int first_loop(const Route& route) {
    const auto enter =
        std::ranges::find_if(route, [&](int position) { return graph_.is(position, "Enter"); });
    return enter == route.end() ? FrameGraph::nowhere : frame_of(*enter);
  }

  // Whether one loop only pushes, and another only pops.
  bool is_plain_pair(const Route& push, const Route& pop) {
    return graph_.is(push.back(), "StackPushV2") && data_inputs(push.back()) == 2 &&
           uses_[push.back()].empty() && graph_.is(pop.back(), "StackPopV2") &&
           data_inputs(pop.back()) == 1 && first_loop(push) != first_loop(pop) &&
           first_loop(push) != FrameGraph::nowhere && first_loop(pop) != FrameGraph::nowhere;
  }

  void convert(int stack, const Route& push, const Route& pop) {
    const proto::DataType dtype = node(stack).attr().at("elem_type").type();
    become(stack, "EmptyTensorList", dtype);
    become(push.back(), "TensorListPushBack", dtype);
    become(pop.back(), "TensorListPopBack", dtype);
    (*node(stack).mutable_attr())["shape_type"].set_type(proto::DT_INT32);
    const Source stack_shape = any_shape(stack), pop_shape = any_shape(pop.back());
    sources(stack).insert(sources(stack).begin(), stack_shape);
    sources(pop.back()).insert(sources(pop.back()).begin() + 1, pop_shape);
    for (const auto& [user, input] : uses_[pop.back()]) sources(user)[input].output = 1;
    thread(thread({stack}, push), pop);
  }

  void become(int position, const char* op, proto::DataType dtype) {
    node(position).set_op(op);
    auto& attrs = *node(position).mutable_attr();
    for (const char* name : {"T", "elem_type", "stack_name", "swap_memory", "_output_shapes"})
      attrs.erase(name);
    attrs["element_dtype"].set_type(dtype);
  }

  Source any_shape(int beside) {
    const int added = graph_.add(beside, "element_shape", "Const", frame_of(beside));
    auto& attrs = *node(added).mutable_attr();
    attrs["dtype"].set_type(proto::DT_INT32);
    to_proto(Tensor::scalar(-1), *attrs["value"].mutable_tensor());
    return {added};
  }

  void carry_list(int position) {
    node(position).mutable_attr()->erase("_output_shapes");
    (*node(position).mutable_attr())["T"].set_type(proto::DT_VARIANT);
  }

  // In the frame that `enter` leads into.
  int add(int enter, const char* op, std::vector<Source> inputs) {
    const int added = graph_.add(enter, op, op, frame_of(enter));
    node(added).set_device(node(enter).device());
    sources(added) = std::move(inputs);
    if (!graph_.is(added, "ControlTrigger")) carry_list(added);
    if (graph_.is(added, "Merge")) (*node(added).mutable_attr())["N"].set_i(2);
    return added;
  }

  // Sends `list` along the route in place of the handle, and gives the list that comes back out.
  Source thread(Source list, const Route& route) {
    struct Variable {
      int enter, fork, next;
    };
    std::vector<Variable> variables;
    for (std::size_t i = 0; i < route.size(); ++i) {
      const int position = route[i];
      sources(position)[0] = list;
      if (i + 1 == route.size()) break;
      carry_list(position);
      list = {position, graph_.is(position, "Switch") ? sources(route[i + 1])[0].output : 0};
      if (!graph_.is(position, "Enter")) continue;
      const int next = add(position, "NextIteration", {});
      const int merge = add(position, "Merge", {list, {next}});
      const int fork =
          add(position, "Switch", {{merge}, {loops_[frame_of(position)].conditions[0]}});
      variables.push_back({position, fork, next});
      list = {fork, 1};
    }
    list = {route.back()};
    for (; !variables.empty(); variables.pop_back()) {
      const auto [enter, fork, next] = variables.back();
      if (loops_[frame_of(enter)].has_branches) list = alive_or(list, {fork, 1}, enter);
      sources(next) = {list};
      list = {add(enter, "Exit", {{fork, 0}})};
    }
    return list;
  }

  // An iteration that does not take the op's branch keeps the list that it had.
  Source alive_or(const Source& changed, const Source& unchanged, int enter) {
    const int settled = add(enter, "ControlTrigger", {{changed.node, 0, true}});
    const int fallback = add(enter, "Identity", {unchanged, {settled, 0, true}});
    return {add(enter, "Merge", {changed, {fallback}})};
  }

  FrameGraph& graph_;
  std::vector<std::vector<Use>> uses_;
  // By frame.
  std::vector<Loop> loops_;
};

}  // namespace

void turn_stacks_into_lists(FrameGraph& graph) { StackConverter(graph).run(); }

}  // namespace weft
