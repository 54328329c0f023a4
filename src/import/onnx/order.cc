#include "import/onnx/order.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <queue>

#include "core/text.h"

namespace weft::onnx {
namespace {

using Names = absl::flat_hash_set<std::string_view>;

// Its inputs, and what its subgraphs take from outside.
Names names_read_by(const wire::Node& node) {
  Names names(node.inputs().begin(), node.inputs().end());
  for (const wire::Attribute& attribute : node.attributes()) {
    const wire::Graph& graph = attribute.graph();
    Names inner;
    for (const wire::Node& part : graph.nodes()) inner.merge(names_read_by(part));
    for (const wire::ValueInfo& output : graph.outputs()) inner.insert(output.name());
    for (const wire::ValueInfo& input : graph.inputs()) inner.erase(input.name());
    for (const wire::Tensor& tensor : graph.initializers()) inner.erase(tensor.name());
    for (const wire::Node& part : graph.nodes()) {
      for (const std::string& output : part.outputs()) inner.erase(output);
    }
    names.merge(inner);
  }
  return names;
}

}  // namespace

std::vector<const wire::Node*> in_order(const WireNodes& nodes) {
  absl::flat_hash_map<std::string_view, int> writers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].outputs())
      require(name.empty() || writers.emplace(name, i).second, "two nodes write ", quote(name));
  }
  std::vector<int> waits(nodes.size());
  std::vector<std::vector<int>> readers(nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string_view name : names_read_by(nodes[i])) {
      if (const auto writer = writers.find(name); writer != writers.end()) {
        readers[writer->second].push_back(i);
        ++waits[i];
      }
    }
    if (waits[i] == 0) ready.push(i);
  }
  std::vector<const wire::Node*> order;
  while (!ready.empty()) {
    const int next = ready.top();
    ready.pop();
    order.push_back(&nodes[next]);
    for (const int reader : readers[next]) {
      if (--waits[reader] == 0) ready.push(reader);
    }
  }
  for (int i = 0; i < nodes.size(); ++i) {
    if (waits[i] > 0)
      fail(Code::invalid_argument, "the graph has a cycle, which the ", quote(nodes[i].op()),
           " node ", quote(nodes[i].name()), " is on or after");
  }
  return order;
}

Library::Library(const wire::Model& model) {
  for (const wire::Function& function : model.functions())
    functions_[{function.domain(), function.name(), function.overload()}] = &function;
  expanded_count(model.graph().nodes(), 0);
}

const wire::Function* Library::callee(const wire::Node& node) const {
  const auto found = functions_.find({node.domain(), node.op(), node.overload()});
  return found == functions_.end() ? nullptr : found->second;
}

std::int64_t Library::expanded_count(const WireNodes& nodes, int depth) {
  if (depth > max_depth)
    fail(Code::resource_exhausted,
         "its functions and subgraphs call themselves, or nest more than ", max_depth, " deep");
  std::int64_t count = nodes.size();
  for (const wire::Node& node : nodes) {
    for (const wire::Attribute& attribute : node.attributes()) {
      if (attribute.has_graph()) count += expanded_count(attribute.graph().nodes(), depth + 1);
    }
    if (const wire::Function* function = callee(node)) {
      if (!counts_.contains(function))
        counts_.emplace(function, expanded_count(function->nodes(), depth + 1));
      count += counts_[function];
    }
    if (count > max_nodes)
      fail(Code::resource_exhausted, "has over ", max_nodes, " nodes, with those of its functions");
  }
  return count;
}

}  // namespace weft::onnx
