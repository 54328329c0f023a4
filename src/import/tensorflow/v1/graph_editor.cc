#include "import/tensorflow/v1/graph_editor.h"

#include <charconv>

#include "core/text.h"

namespace weft {

GraphEditor::GraphEditor(proto::GraphDef& graph) : graph_(graph), sources_(graph.node_size()) {
  positions_.reserve(graph.node_size());
  for (int i = 0; i < original_count(); ++i) positions_.emplace(node(i).name(), i);
  std::vector<int> pending(original_count());
  std::vector<std::vector<int>> users(original_count());
  for (int i = 0; i < original_count(); ++i) {
    if (!read_sources(i)) continue;
    for (const Source& source : sources_[i]) {
      if (node(source.node).op().ends_with("NextIteration")) continue;
      users[source.node].push_back(i);
      ++pending[i];
    }
    if (pending[i] == 0) order_.push_back(i);
  }
  for (std::size_t next = 0; next < order_.size(); ++next) {
    for (const int user : users[order_[next]]) {
      if (--pending[user] == 0) order_.push_back(user);
    }
  }
}

bool GraphEditor::read_sources(int position) {
  std::vector<Source>& sources = sources_[position];
  for (std::string_view name : node(position).input()) {
    Source source{.is_control = name.starts_with('^')};
    if (source.is_control) {
      name.remove_prefix(1);
    } else if (!sources.empty() && sources.back().is_control) {
      return false;
    } else if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos) {
      const char* end = name.data() + name.size();
      if (std::from_chars(name.data() + colon + 1, end, source.output).ptr != end) return false;
      name = name.substr(0, colon);
    }
    source.node = position_of(name);
    if (source.node < 0) return false;
    sources.push_back(source);
  }
  return true;
}

int GraphEditor::position_of(std::string_view name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? -1 : found->second;
}

proto::NodeDef& GraphEditor::add(const proto::NodeDef& beside, std::string_view suffix,
                                 std::string_view op) {
  std::string name = cat(beside.name(), '/', suffix);
  for (int attempt = 1; positions_.contains(name); ++attempt)
    name = cat(beside.name(), '/', suffix, '_', attempt);
  proto::NodeDef& added = *graph_.add_node();
  added.set_name(std::move(name));
  added.set_op(std::string(op));
  positions_.emplace(added.name(), graph_.node_size() - 1);
  return added;
}

proto::NodeDef& GraphEditor::split_off(proto::NodeDef& node, std::string_view suffix) {
  proto::NodeDef& added = add(node, suffix, node.op());
  added.set_device(node.device());
  added.mutable_input()->Swap(node.mutable_input());
  added.mutable_attr()->swap(*node.mutable_attr());
  return added;
}

}  // namespace weft
