// Finds a graph's nodes by the names that they have in a step, which may be inside calls.

#include <algorithm>
#include <charconv>

#include "core/text.h"
#include "graph/build/builder.h"
#include "graph/op/blame.h"
#include "graph/op/function_signature.h"
#include "transforms/open_calls.h"

namespace weft {
namespace {

// Whether the name could be that of a node in one of the functions that `node` runs.
bool encloses(const Node& node, std::string_view name) {
  return node.op && !node.defect && runs_functions(node) && name.starts_with(node.name + '/');
}

Node* find_node(GraphState& graph, std::string_view name) {
  if (Node* node = graph.names.find(name)) return node;
  std::vector<std::shared_ptr<Function>> insides;
  for (std::size_t end = name.find('/'); end != name.npos; end = name.find('/', end + 1)) {
    Node* const call = graph.names.find(name.substr(0, end));
    if (!call || !encloses(*call, name) || call->op->def.role != Role::call) continue;
    const Function& inside = *insides.emplace_back(inside_of(*call, graph.registry));
    if (std::ranges::count(inside.nodes, name, &Node::name) == 0) continue;
    open_call(*call, inside);
    if (Node* node = graph.names.find(name)) return node;
  }

  std::vector<std::string_view> names;
  const auto search = [&](const Function& function) {
    for (const Node& node : function.nodes) {
      if (encloses(node, name) && node.op->def.role != Role::call) {
        fail(Code::not_found, "the graph has no node called ", quote(name), " outside ",
             quote(node.name), ", and cannot be cut inside a branch or loop");
      }
      if (!node.is("_Arg")) names.push_back(node.name);
    }
  };
  search(graph.main);
  for (const auto& inside : insides) search(*inside);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  fail(Code::not_found, "the graph has no node called ", quote(name), suggest(name, names));
}

}  // namespace

Value Graph::value(std::string_view name) const {
  if (const auto alias = state_->aliases.find(name); alias != state_->aliases.end())
    return GraphAccess::value(alias->second);
  unsigned index = 0;
  if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + colon + 1, end, index);
    if (parsed.ec == std::errc() && parsed.ptr == end) name = name.substr(0, colon);
  }
  Node* node = find_node(*state_, name);
  if (index < node->outputs.size()) return GraphAccess::value({node, static_cast<int>(index)});
  if (node->defect) throw blame(*node, *node->defect);
  throw blame(*node, Error(Code::invalid_argument,
                           cat("has ", node->outputs.size(), " outputs, so no output ", index)));
}

Effect Graph::node(std::string_view name) const {
  return GraphAccess::effect(find_node(*state_, name));
}

}  // namespace weft
