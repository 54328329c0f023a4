// Graphs, SavedModels and checkpoints.

#include "core/text.h"
#include "formats/checkpoint/bundle_index.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/table_file.h"
#include "formats/checksum.h"
#include "fuzz/targets.h"
#include "graph/build/builder.h"
#include "weft/gradients.h"
#include "weft/graph_io.h"
#include "weft/model.h"

namespace weft::fuzz {
namespace {

using Rows = std::map<std::string, std::string>;

constexpr std::size_t most_steps = 4;

void run_node(const Graph& graph, Node* root, const SessionOptions& options) {
  RunSpec spec{.fetches = outputs_of(root), .effects = {GraphAccess::effect(root)}};
  const std::vector<bool> is_needed = ancestors(*root->owner, std::span(&root, 1));
  for (Node& node : root->owner->nodes) {
    if (!is_needed[node.id] || !node.is("Placeholder") || node.defect) continue;
    const Value input = GraphAccess::value({&node, 0});
    spec.feeds.emplace_back(input, sample_for(input.dtype(), input.shape()));
  }
  Session(graph, options).run(spec, briefly);
}

// The last nodes that no other needs.
std::vector<Node*> sinks_of(Function& function) {
  std::vector<bool> is_used(function.nodes.size());
  for (const Node& node : function.nodes) {
    for (const Output& input : node.inputs) is_used[input.node->id] = true;
  }
  std::vector<Node*> sinks;
  for (std::size_t i = is_used.size(); i-- > 0 && sinks.size() < most_steps;) {
    if (!is_used[i]) sinks.push_back(&function.nodes[i]);
  }
  return sinks;
}

void run_gradients(const Graph& graph, Node* root, const SessionOptions& options) {
  Values inputs;
  for (Node& node : root->owner->nodes) {
    if (node.inputs.empty() && !node.defect && node.outputs.size() == 1 &&
        is_float(node.outputs[0].dtype))
      inputs.push_back(GraphAccess::value({&node, 0}));
  }
  if (root->outputs.empty() || inputs.empty()) return;
  for (const Value& gradient : gradients(GraphAccess::value({root, 0}), inputs)) {
    if (gradient) run_node(graph, GraphAccess::output(gradient).node, options);
  }
}

void run_signatures(const Model& model) {
  for (const auto& [name, signature] : model.signatures()) {
    RunSpec spec;
    for (const auto& [key, value] : signature.inputs)
      spec.feeds.emplace_back(value, sample_for(value.dtype(), value.shape()));
    for (const auto& [key, value] : signature.outputs) spec.fetches.push_back(value);
    model.session().run(spec, briefly);
  }
}

Rows rows_in(std::span<const std::string> parts) {
  Rows rows;
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) rows[parts[i]] = parts[i + 1];
  return rows;
}

std::string put_bundle(const std::string& name, std::span<const std::string> parts) {
  require(!parts.empty(), "there is no bundle");
  const std::string_view data = parts[0];
  Rows rows = rows_in(parts.subspan(1));
  for (auto& [key, value] : rows) {
    proto::BundleEntryProto entry;
    if (key.empty() || !entry.ParseFromString(value) || entry.dtype() == proto::DT_STRING) continue;
    Checksum checksum;
    checksum.add(data.substr(std::min<std::size_t>(entry.offset(), data.size()), entry.size()));
    entry.set_crc32c(checksum.masked());
    value = entry.SerializeAsString();
  }
  scratch_file(shard_name(name, 0, 1), data);
  write_table(scratch(name + ".index"), rows);
  return scratch(name);
}

void read_checkpoint(const std::string& prefix) {
  const CheckpointReader reader(prefix);
  for (const auto& entry : reader.tensors()) {
    attempt([&] { reader.read(entry.first); });
    attempt([&] { reader.read(entry.first, parse_slice_spec("4 2 1,2:-")); });
  }
}

}  // namespace

void run_graph(const Parts& parts) {
  const Graph graph = read_graph(scratch_file("graph.pb", parts[0]));
  for (Node* const sink : sinks_of(GraphAccess::state(graph).main)) {
    SessionOptions options{.threads = 1, .memory_limit = memory_limit};
    attempt([&] { run_node(graph, sink, options); });
    attempt([&] { run_gradients(graph, sink, options); });
    options.optimize = false;
    attempt([&] { run_node(graph, sink, options); });
  }
  write_graph(graph, scratch("copy.pb"));
}

void run_saved_model(const Parts& parts) {
  const std::filesystem::path file = scratch_file("model/saved_model.pb", parts[0]);
  put_bundle("model/variables/variables", std::span(parts).subspan(1));
  const Model model(file.parent_path(),
                    {.session = {.threads = 1, .memory_limit = memory_limit}, .loading = briefly});
  run_signatures(model);
  attempt([&] { model.frozen(); });
  model.save(scratch("copy"));
}

void run_onnx(const Parts& parts) {
  const Model model(scratch_file("onnx/model.onnx", parts[0]),
                    {.session = {.threads = 1, .memory_limit = memory_limit}});
  run_signatures(model);
  model.save(scratch("onnx/copy.onnx"));
}

void run_bundle(const Parts& parts) { read_checkpoint(put_bundle("bundle", parts)); }

void run_slice_file(const Parts& parts) {
  write_table(scratch("slices"), rows_in(parts));
  read_checkpoint(scratch("slices"));
}

void run_table(const Parts& parts) { read_checkpoint(scratch_file("table", parts[0])); }

}  // namespace weft::fuzz
