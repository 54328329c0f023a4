#include "weft/weights.h"

#include <algorithm>
#include <set>

#include "core/dims.h"
#include "core/dtypes.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/files.h"
#include "graph/build/builder.h"
#include "model/hints.h"
#include "model/namesakes.h"
#include "model/weight_sources.h"
#include "runtime/session/session_state.h"
#include "weft/ops/array.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

VariableRecord record_of(const Session& session, std::string_view name) {
  std::vector<std::string_view> names;
  for (const VariableRecord& record : GraphAccess::state(session.graph()).variables) {
    if (record.name == name) return record;
    names.push_back(record.name);
  }
  fail(Code::not_found, "the graph has no variable called ", quote(name), suggest(name, names));
}

// A checkpoint of the model that was loaded knows a variable by the key that its saver chose.
std::string default_key(const VariableRecord& record, const TensorReaders& readers) {
  const std::string* key = hint_of(*record.handle, checkpoint_key_hint);
  return key && !readers.contains(record.name) && readers.contains(*key) ? *key : record.name;
}

Tensor transposed(const Tensor& stored, const Dims& order, const std::string& key) {
  Dims sorted = order;
  std::ranges::sort(sorted);
  require(sorted == first_axes(stored.shape().rank()), quote(key), " is ", stored.shape(),
          ", whose axes cannot be put in the order ", order);
  Graph graph;
  const Value input = graph.input("stored", stored.dtype(), stored.shape());
  const Value result = transpose(input, order);
  return Session(graph).run({.feeds = {{input, stored}}, .fetches = {result}})[0];
}

}  // namespace

Tensor get_variable(Session session, std::string_view name) {
  const VariableRecord record = record_of(session, name);
  return value_behind(handles_of(session, {&record.handle, 1})[0]).clone();
}

void set_variable(Session session, std::string_view name, const Tensor& value) {
  const VariableRecord record = record_of(session, name);
  require_fit(*record.handle, name, {value.dtype(), value.shape()});
  store_behind(handles_of(session, {&record.handle, 1})[0], {value.clone()});
}

NamedTensors get_variables(Session session) {
  NamedTensors values = snapshot_by_name(session);
  for (auto& [name, value] : values) value = value.clone();
  return values;
}

NamedTensors read_weights(const fs::path& path) {
  NamedTensors weights;
  for (const auto& [key, read] : open_weights(path)) {
    if (key != note_key) weights[key] = read();
  }
  return weights;
}

void write_weights(const fs::path& path, const NamedTensors& weights) {
  require(path.has_filename(), quote(path.native()),
          " names a folder; add a file name or a prefix");
  if (path.has_parent_path()) create_folder(path.parent_path());
  if (path.extension() == ".safetensors") return write_safetensors(path, weights);
  if (path.extension() == ".npz") return write_npz(path, weights);
  std::vector<TensorToSave> tensors;
  for (const auto& [key, tensor] : weights) tensors.push_back({key, tensor});
  write_bundle(path, tensors);
}

void save_weights(Session session, const fs::path& path) {
  NamedTensors weights = snapshot_by_name(session);
  note_namesakes(session.graph(), weights);
  write_weights(path, weights);
}

void save_weights(Session session, const fs::path& path, const Variables& variables) {
  NamedTensors all = snapshot_by_name(session), chosen;
  for (const Variable& variable : variables) {
    require(variable.graph() == session.graph(), "the variable ", quote(variable.name()),
            " is of another graph");
    const auto found = all.find(variable.name());
    if (found == all.end())
      fail(Code::failed_precondition, "the variable ", quote(variable.name()), " has no value");
    chosen.insert(*found);
  }
  note_namesakes(session.graph(), chosen);
  write_weights(path, chosen);
}

RestoreReport restore_weights(Session session, const fs::path& path,
                              const RestoreOptions& options) {
  const TensorReaders readers = open_weights(path);
  RestoreReport report;
  std::vector<Node*> nodes;
  std::vector<std::string> keys;
  std::set<std::string> under_own_names;
  for (const VariableRecord& record : GraphAccess::state(session.graph()).variables) {
    const std::optional<std::string> key =
        options.key_of ? options.key_of(record.name) : default_key(record, readers);
    if (!key) continue;
    if (!readers.contains(*key)) {
      report.missing.push_back(*key);
      continue;
    }
    report.restored.push_back(record.name);
    nodes.push_back(record.handle);
    keys.push_back(*key);
    if (*key == record.name) under_own_names.insert(*key);
  }
  const std::set<std::string> used(keys.begin(), keys.end());
  for (const auto& [key, read] : readers) {
    if (!used.contains(key) && key != note_key) report.unused.push_back(key);
  }
  if (!report.missing.empty() && !options.allow_missing) refuse_missing(path, report);
  if (readers.contains(note_key))
    naming_file(
        path, [&] { require_unswapped(session.graph(), readers.at(note_key)(), under_own_names); });

  Tensors values;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Tensor value = readers.at(keys[i])();
    const DType dtype = nodes[i]->attr<DType>("dtype");
    // NumPy has no bf16, so f32 stands for it in files.
    const bool stands_for_it = path.extension() == ".npz" && value.dtype() == f32 && dtype == bf16;
    // A cast would drop imaginary parts.
    const bool can_cast = is_bytes(value.dtype()) && is_bytes(dtype) &&
                          (is_complex(dtype) || !is_complex(value.dtype()));
    const Dims order = options.transpose ? options.transpose(report.restored[i]) : Dims();
    naming_file(path, [&] {
      if (!order.empty()) value = transposed(value, order, keys[i]);
      if (value.dtype() != dtype && (stands_for_it || (options.allow_cast && can_cast)))
        value = value.cast(dtype);
      require_fit(*nodes[i], report.restored[i], {value.dtype(), value.shape()});
    });
    values.push_back(std::move(value));
  }
  const Tensors handles = handles_of(session, nodes);
  const auto pause = between_steps(session);
  store_variables(handles, [&](std::size_t i) { return std::move(values[i]); });
  return report;
}

}  // namespace weft
