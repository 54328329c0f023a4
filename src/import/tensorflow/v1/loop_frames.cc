#include "import/tensorflow/v1/loop_frames.h"

#include <algorithm>
#include <set>

#include "core/text.h"
#include "graph/ir/hints.h"
#include "import/tensorflow/v1/frame_graph.h"
#include "import/tensorflow/v1/function_as_graph.h"
#include "import/tensorflow/v1/stack_lists.h"

namespace weft {
namespace {

using Source = FrameGraph::Source;
using Positions = std::set<int>;

proto::DataType dtype_of_node(const proto::NodeDef& node) {
  if (node.op() == "LoopCond") return proto::DT_BOOL;
  return node.attr().contains("T") ? node.attr().at("T").type() : proto::DT_INVALID;
}

void make_identity(proto::NodeDef& node) {
  const proto::DataType dtype = dtype_of_node(node);
  auto& attrs = *node.mutable_attr();
  for (const char* name : {"N", "frame_name", "is_constant", "parallel_iterations"}) {
    attrs.erase(name);
  }
  attrs["T"].set_type(dtype);
  node.set_op("Identity");
}

// One frame, whose inner frames have been converted. Its nodes fall into three parts that may
// overlap: those that the condition needs, those that the next iteration needs, and those that
// the Exits need, which run after the loop.
class LoopConverter {
 public:
  LoopConverter(FrameGraph& graph, int frame)
      : graph_(graph), frame_(frame), parent_(graph.frames()[frame].parent) {}

  void run(proto::FunctionDefLibrary& library, std::set<std::string>& function_names) {
    classify();
    for (const int position : members()) simplify_inputs(position);
    const bool is_loop = conditions_.size() == 1 && !variables_.empty();
    const Positions after_loop = is_loop ? make_loop(library, function_names) : without_loop();
    for (const int position : members()) {
      if (!graph_.is(position, "Enter") && !after_loop.contains(position)) {
        graph_.item(position).is_removed = true;
        continue;
      }
      if (only_forwards(position)) make_identity(node(position));
      graph_.move(position, parent_);
    }
  }

 private:
  struct Variable {
    int merge;
    Source initial;
    Source next;
  };

  std::vector<int> members() const { return graph_.frames()[frame_].members; }
  proto::NodeDef& node(int position) { return *graph_.item(position).node; }
  std::vector<Source>& sources(int position) { return graph_.item(position).sources; }

  bool is_parameter(int position) const {
    return graph_.is(position, "Enter") || merges_.contains(position);
  }

  bool only_forwards(int position) {
    const std::string& op = node(position).op();
    return is_parameter(position) || switches_.contains(position) || op == "LoopCond" ||
           op == "NextIteration" || op == "Exit";
  }

  bool is_plain_identity(int position) {
    return graph_.is(position, "Identity") && sources(position).size() == 1;
  }

  int through_identities(int position) {
    while (is_plain_identity(position)) position = sources(position)[0].node;
    return position;
  }

  void classify() {
    for (const int position : members()) {
      const std::vector<Source>& inputs = sources(position);
      if (graph_.is(position, "LoopCond")) conditions_.push_back(position);
      if (graph_.is(position, "Exit")) exits_.push_back(position);
      if (graph_.is(position, "Merge")) classify_merge(position);
      if (graph_.is(position, "Switch") && inputs.size() > 1 && !inputs[1].is_control &&
          graph_.is(through_identities(inputs[1].node), "LoopCond")) {
        switches_.insert(position);
      }
    }
  }

  void classify_merge(int position) {
    std::vector<Source> data = sources(position);
    std::erase_if(data, [](const Source& source) { return source.is_control; });
    if (data.size() == 2 && graph_.is(data[1].node, "Enter")) std::swap(data[0], data[1]);
    if (data.size() == 2 && graph_.is(data[0].node, "Enter") &&
        graph_.is(data[1].node, "NextIteration")) {
      const bool is_inside = graph_.item(data[1].node).frame == frame_;
      variables_.push_back(
          {position, data[0], is_inside ? data[1] : graph_.stray(data[1], frame_)});
      merges_.insert(position);
      return;
    }
    for (Source& source : sources(position)) {
      if (graph_.is(source.node, "NextIteration")) source = graph_.stray(source, frame_);
    }
  }

  // The loop's Switches become Identities. Control inputs that only tie a node to the loop go, so
  // that constants are plain constants.
  void simplify_inputs(int position) {
    if (is_parameter(position)) return;
    std::vector<Source>& inputs = sources(position);
    if (switches_.contains(position)) inputs.erase(inputs.begin() + 1);
    std::erase_if(inputs, [&](const Source& source) {
      if (!source.is_control) return false;
      const int origin = through_identities(source.node);
      return is_parameter(origin) || switches_.contains(origin);
    });
    for (Source& source : inputs) {
      if (switches_.contains(source.node)) source.output = 0;
    }
  }

  // `roots` and what they need, up to and including the parameters. What is in `done` has run
  // already, so control inputs from there are dropped.
  Positions needed_by(std::vector<int> roots, const Positions& done) {
    Positions needed;
    while (!roots.empty()) {
      const int position = roots.back();
      roots.pop_back();
      if (!needed.insert(position).second || is_parameter(position)) continue;
      if (!done.contains(position)) {
        std::erase_if(sources(position), [&](const Source& source) {
          return source.is_control && done.contains(source.node);
        });
      }
      for (const Source& source : sources(position)) roots.push_back(source.node);
    }
    return needed;
  }

  // With no condition the nodes just run once, and a variable has no meaning.
  Positions without_loop() {
    Positions after_loop = needed_by(exits_, {});
    for (const Variable& variable : variables_) {
      const Source stray = graph_.stray({variable.merge}, frame_);
      sources(variable.merge) = {stray};
      if (after_loop.contains(variable.merge)) after_loop.insert(stray.node);
    }
    return after_loop;
  }

  Positions make_loop(proto::FunctionDefLibrary& library, std::set<std::string>& function_names) {
    const int condition = conditions_[0];
    std::vector<int> parameters;
    std::vector<int> results;
    for (const Variable& variable : variables_) {
      parameters.push_back(variable.merge);
      results.push_back(variable.next.node);
    }
    const Positions in_condition = needed_by({condition}, {});
    const Positions in_body = needed_by(results, in_condition);
    for (const int position : members()) {
      if (graph_.is(position, "Enter") &&
          (in_condition.contains(position) || in_body.contains(position))) {
        parameters.push_back(position);
        results.push_back(position);
      }
    }

    const int loop = graph_.add(condition, "While", "While", parent_);
    node(loop).set_device(node(condition).device());
    auto& attrs = *node(loop).mutable_attr();
    attrs[converted_loop_hint].set_b(true);
    const auto define = [&](const char* attr, const Positions& part,
                            const std::vector<int>& gives) {
      std::string name = cat(node(loop).name(), '_', attr);
      while (!function_names.insert(name).second) name += '_';
      attrs[attr].mutable_func()->set_name(name);
      proto::FunctionDef& function = *library.add_function();
      function.mutable_signature()->set_name(name);
      write_function(parameters, part, gives, function);
    };
    define("cond", in_condition, {condition});
    define("body", in_body, results);

    for (int i = 0; i < std::ssize(parameters); ++i) {
      const bool is_variable = i < std::ssize(variables_);
      attrs["T"].mutable_list()->add_type(dtype_of_node(node(parameters[i])));
      sources(loop).push_back(is_variable ? variables_[i].initial : Source{parameters[i]});
      if (is_variable) sources(parameters[i]) = {{loop, i}};
    }
    return needed_by(exits_, in_condition);
  }

  void write_function(const std::vector<int>& parameters, const Positions& part,
                      const std::vector<int>& results, proto::FunctionDef& out) {
    for (const int position : parameters) {
      proto::OpDef::ArgDef& parameter = *out.mutable_signature()->add_input_arg();
      parameter.set_name(node(position).name());
      parameter.set_type(dtype_of_node(node(position)));
    }
    for (const int position : part) {
      if (is_parameter(position)) continue;
      proto::NodeDef& copy = *out.add_node_def() = node(position);
      if (only_forwards(position)) make_identity(copy);
      copy.clear_input();
      for (const Source& source : sources(position)) copy.add_input(graph_.input_text(source));
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      proto::OpDef::ArgDef& result = *out.mutable_signature()->add_output_arg();
      result.set_name(cat("result_", i));
      const bool is_stray = graph_.is(results[i], stray_loop_value_op);
      result.set_type(dtype_of_node(node(is_stray ? parameters[i] : results[i])));
      (*out.mutable_ret())[result.name()] = node(results[i]).name();
    }
  }

  FrameGraph& graph_;
  int frame_;
  int parent_;
  std::vector<Variable> variables_;
  Positions merges_;
  // Those that the loop's condition steers.
  Positions switches_;
  std::vector<int> conditions_;
  std::vector<int> exits_;
};

bool has_frames(const google::protobuf::RepeatedPtrField<proto::NodeDef>& nodes) {
  return std::ranges::any_of(nodes, [](const auto& node) { return node.op() == "Enter"; });
}

void convert_frames(proto::GraphDef& graph, proto::FunctionDefLibrary& library,
                    std::set<std::string>& function_names) {
  FrameGraph frames(graph);
  turn_stacks_into_lists(frames);
  for (int frame = static_cast<int>(frames.frames().size()) - 1; frame > 0; --frame) {
    LoopConverter(frames, frame).run(library, function_names);
  }
  frames.finish();
}

}  // namespace

void convert_loop_frames(proto::GraphDef& graph) {
  proto::FunctionDefLibrary& library = *graph.mutable_library();
  std::set<std::string> function_names;
  for (const proto::FunctionDef& function : library.function()) {
    function_names.insert(function.signature().name());
  }
  for (int i = 0, count = library.function_size(); i < count; ++i) {
    if (!has_frames(library.function(i).node_def())) continue;
    FunctionAsGraph body(*library.mutable_function(i));
    int added = library.function_size();
    convert_frames(body.graph(), library, function_names);
    body.restore();
    while (added < library.function_size()) body.restore_inputs(*library.mutable_function(added++));
  }
  if (has_frames(graph.node())) convert_frames(graph, library, function_names);
}

}  // namespace weft
