#include "ops/driver/subject.h"

#include "core/tensors.h"
#include "core/text.h"
#include "graph/build/builder.h"
#include "import/tensorflow/export.h"
#include "import/tensorflow/import.h"
#include "proto/weft/graph.pb.h"

namespace weft::testing {

const Mode constants_mode = {"constant inputs", Entry::constant, Entry::constant};
const Mode fed_mode = {"every input fed", Entry::static_shape, Entry::static_shape};
const Mode static_mode = {.name = "static shapes, through a GraphDef",
                          .data = Entry::static_shape,
                          .parameters = Entry::constant,
                          .through_file = true};
const Mode dynamic_mode = {"dynamic sizes, not optimised",
                           Entry::rank_only,
                           Entry::constant,
                           {.threads = 1, .optimize = false}};
const Mode unknown_mode = {"unknown ranks, on three devices",
                           Entry::unknown_rank,
                           Entry::unknown_rank,
                           {.threads = 1, .cpu_devices = 3, .scatter_seed = 1}};

namespace {

std::vector<Entry> entries_of(const Call& call, const Mode& mode) {
  std::vector<Entry> entries(call.inputs.size(), mode.data);
  if (mode.data == mode.parameters) return entries;
  // Only a resolved node knows which argument each input belongs to.
  const Subject probe(call, unknown_mode);
  const std::vector<const ArgSchema*> args = input_args(*probe.node);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (args[i]->is_const) entries[i] = mode.parameters;
  }
  return entries;
}

Graph through_graph_def(const Graph& graph) {
  proto::GraphDef written;
  export_graph(GraphAccess::state(graph).main, written);
  proto::GraphDef read;
  require(read.ParseFromString(written.SerializeAsString()), "the GraphDef does not parse");
  Graph loaded;
  import_graph(std::move(read), GraphAccess::state(loaded));
  return loaded;
}

}  // namespace

Shape declared_shape(const Shape& shape, Entry entry) {
  if (entry == Entry::static_shape) return shape;
  return entry == Entry::rank_only ? Shape(Dims(shape.rank(), dynamic)) : Shape::unknown();
}

Subject::Subject(const Call& call, const Mode& mode) : options(mode.options) {
  const std::vector<Entry> entries = entries_of(call, mode);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const bool is_unknown = i < 32 && (mode.unknown_inputs >> i & 1) != 0;
    inputs.push_back(add_input(call.inputs[i], is_unknown ? Entry::unknown_rank : entries[i]));
  }
  if (call.prepare) inputs = call.prepare(inputs);
  Node* added = add_node(GraphAccess::state(graph), call.op, inputs, call.attrs, {}, "subject");
  node = added;
  effect = GraphAccess::effect(added);
  outputs = call.observe ? call.observe(outputs_of(added)) : outputs_of(added);
  if (mode.through_file) reload();
}

Value Subject::add_input(const Tensor& tensor, Entry entry) {
  if (entry == Entry::constant) return graph.constant(tensor, {});
  placeholders.push_back(graph.input(cat("input_", feeds.size()), tensor.dtype(),
                                     declared_shape(tensor.shape(), entry), {}));
  feeds.push_back(tensor);
  return placeholders.back();
}

Tensors Subject::run() const {
  Tensors copies;
  for (const Tensor& feed : feeds) copies.push_back(feed.clone());
  const Effects effects = outputs.empty() ? Effects{effect} : Effects{};
  Tensors results = Session(graph, options).prepare({placeholders, outputs, effects})(copies);
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (!identical(feeds[i], copies[i])) fail(Code::internal, "the step changed feed ", i);
  }
  return results;
}

void Subject::reload() {
  graph = through_graph_def(graph);
  effect = graph.node(effect.name());
  node = GraphAccess::node(effect);
  for (Values* values : {&inputs, &outputs, &placeholders}) {
    for (Value& value : *values) value = graph.value(value.name());
  }
}

}  // namespace weft::testing
