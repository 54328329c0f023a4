#pragma once

// A graph that holds the op under test, and the ways in which to build and run it.

#include <string>
#include <vector>

#include "graph/ir/node.h"
#include "weft/session.h"

namespace weft::testing {

// How an input enters the graph: as a constant, or as a placeholder of which this much is known.
enum class Entry { constant, static_shape, rank_only, unknown_rank };

Shape declared_shape(const Shape& shape, Entry entry);

struct Mode {
  const char* name;
  Entry data;
  // For the inputs that the schema marks `const`.
  Entry parameters;
  SessionOptions options = {.threads = 1};
  bool through_file = false;
  // A bit for each input that has an unknown rank, whatever the above say.
  std::uint32_t unknown_inputs = 0;
};

extern const Mode constants_mode;
extern const Mode fed_mode;
extern const Mode static_mode;
extern const Mode dynamic_mode;
extern const Mode unknown_mode;

// One use of an op.
struct Call {
  std::string op;
  Tensors inputs;
  Attrs attrs;
  // As in OpCase.
  Values (*prepare)(const Values& inputs) = nullptr;
  Values (*observe)(const Values& outputs) = nullptr;
};

struct Subject {
  Subject(const Call& call, const Mode& mode);

  // A new placeholder, or constant, for `tensor`.
  Value add_input(const Tensor& tensor, Entry entry);
  // Runs the op, and gives its outputs.
  Tensors run() const;

  Graph graph;
  SessionOptions options;
  const Node* node = nullptr;
  Effect effect;
  Values inputs;
  Values outputs;
  Values placeholders;
  Tensors feeds;

 private:
  // Swaps the graph for what loads from its GraphDef.
  void reload();
};

}  // namespace weft::testing
