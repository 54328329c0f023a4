#pragma once

// A GraphDef's main graph, for a pass that visits its nodes in order and adds others beside them.

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "proto/weft/graph.pb.h"

namespace weft {

class GraphEditor {
 public:
  // One input, with its producer as a position among the original nodes.
  struct Source {
    int node = 0;
    int output = 0;
    bool is_control = false;
  };

  explicit GraphEditor(proto::GraphDef& graph);

  int original_count() const { return static_cast<int>(sources_.size()); }
  proto::NodeDef& node(int position) { return *graph_.mutable_node(position); }
  // -1 if there is none.
  int position_of(std::string_view name) const;
  // The inputs that an original node had at first.
  const std::vector<Source>& sources(int position) const { return sources_[position]; }
  // Each node after its inputs, but for a loop's back edges. It leaves out nodes that depend on a
  // cycle, or on an input that is missing or out of place.
  const std::vector<int>& order() const { return order_; }

  // A new node, with a free name that starts with that of `beside`.
  proto::NodeDef& add(const proto::NodeDef& beside, std::string_view suffix, std::string_view op);
  // Moves all but the name and the device of `node` to a new node, and gives that.
  proto::NodeDef& split_off(proto::NodeDef& node, std::string_view suffix);

 private:
  bool read_sources(int position);

  proto::GraphDef& graph_;
  absl::flat_hash_map<std::string_view, int> positions_;
  std::vector<std::vector<Source>> sources_;
  std::vector<int> order_;
};

}  // namespace weft
