#include "import/tensorflow/v1/function_as_graph.h"

#include <charconv>
#include <set>

#include "core/text.h"
#include "graph/op/resolve.h"

namespace weft {
namespace {

constexpr std::size_t first_alias = max_node_arity;

bool forwards_a_value(const std::string& op) {
  return op == "Enter" || op == "Exit" || op == "NextIteration" || op == "LoopCond" ||
         op == "Switch" || op == "Merge" || op == "Identity";
}

}  // namespace

FunctionAsGraph::FunctionAsGraph(proto::FunctionDef& function) : function_(function) {
  for (const auto& parameter : function.signature().input_arg()) {
    graph_.add_node()->set_name(parameter.name());
  }
  std::set<std::string, std::less<>> forwarders;
  for (proto::NodeDef& node : *function.mutable_node_def()) {
    if (forwards_a_value(node.op())) forwarders.insert(node.name());
    *graph_.add_node() = std::move(node);
  }
  function.clear_node_def();
  for (proto::NodeDef& node : *graph_.mutable_node()) {
    for (std::string& input : *node.mutable_input()) {
      const std::size_t colon = input.find(':');
      if (colon == std::string::npos) continue;
      const std::string producer = input.substr(0, colon);
      const std::string& name = output_names_.emplace_back(input.substr(colon + 1));
      const bool is_second = name.starts_with("output_true") || name.starts_with("value_index");
      input =
          cat(producer, ':',
              forwarders.contains(producer) ? is_second : first_alias + output_names_.size() - 1);
    }
  }
}

void FunctionAsGraph::restore() {
  for (int i = function_.signature().input_arg_size(); i < graph_.node_size(); ++i) {
    *function_.add_node_def() = std::move(*graph_.mutable_node(i));
  }
  restore_inputs(function_);
}

void FunctionAsGraph::restore_inputs(proto::FunctionDef& function) const {
  for (proto::NodeDef& node : *function.mutable_node_def()) {
    for (std::string& input : *node.mutable_input()) {
      const std::size_t start = input.find(':') + 1;
      std::size_t number = 0;
      if (start > 0) std::from_chars(input.data() + start, input.data() + input.size(), number);
      if (number < first_alias) continue;
      input = input.substr(0, start) + output_names_.at(number - first_alias);
    }
  }
}

}  // namespace weft
