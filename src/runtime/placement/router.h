#pragma once

#include <absl/container/flat_hash_map.h>

#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {

// Takes edges across the borders of devices or tasks, which it knows by number. A value goes to
// each once, through a _Send and a _Recv that share a key.
class Router {
 public:
  // As an output's index, the node's completion.
  static constexpr int control = -1;

  // `key_count` is that of the whole step.
  Router(const Registry& registry, std::int64_t& key_count)
      : registry_(registry), key_count_(key_count) {}

  // Gives the node the inputs that `take` makes of its own.
  template <class Take>
  static void reroute(Node& node, Take take) {
    for (Output& input : node.inputs) input = take(input);
    for (Node*& input : node.control_inputs) input = take(Output{input, control}).node;
  }

  // The value as it is at `destination`, which `cross` gives the first time.
  template <class Cross>
  Output at(int destination, Output value, Cross cross) {
    Output& received = received_[{value, destination}];
    return received.node ? received : received = cross();
  }

  // A _Send and a _Recv that carry nothing yet.
  std::pair<Node, Node> new_pair(const std::string& name);
  // Gives the receiver's output for the value.
  static int carry(Output value, Node& send, Node& receive);
  // Once they carry all that they will.
  static void close(Node& send, Node& receive);

 private:
  const Registry& registry_;
  std::int64_t& key_count_;
  absl::flat_hash_map<std::pair<Output, int>, Output> received_;
};

}  // namespace weft
