#include "import/tensorflow/v1/reference_walk.h"

#include <algorithm>

#include "core/text.h"

namespace weft::references {

Current Walk::enter(int position) {
  Current current{node(position), visited_[position], sources(position)};
  Visited& result = current.result;
  for (int i = 0; i < current.node.input_size(); ++i) {
    const Source& source = current.sources[i];
    const Visited& producer = visited(source);
    current.updated_twice |= result.updated & producer.updated;
    result.updated |= producer.updated;
    result.loop_depth = std::max(result.loop_depth, producer.loop_depth);
    if (!source.is_control) ++current.data_inputs;
    if (source.is_control && producer.worker) current.node.set_input(i, '^' + worker_name(source));
  }
  return current;
}

std::optional<Reference> Walk::reference_at(const Source& source) const {
  const Visited& producer = visited_[source.node];
  if (!producer.reference || (source.output != 0 && !producer.is_switch)) return std::nullopt;
  Reference reference = *producer.reference;
  if (source.output != 0) reference.handle += cat(':', source.output);
  return reference;
}

bool Walk::takes_references(const Current& current, int count) {
  const auto is_reference = [&](const Source& source) {
    const std::optional<Reference> reference = reference_at(source);
    return reference ? !reference->is_alias : node(source.node).op() == "RefNextIteration";
  };
  return count > 0 && count <= current.data_inputs && reference_at(current.sources[0]) &&
         std::all_of(current.sources.begin(), current.sources.begin() + count, is_reference);
}

NodeDef& Walk::take_over(Current& current, std::string_view suffix, const std::string& op) {
  current.node.mutable_attr()->erase("_output_shapes");
  current.node.set_op(op);
  if (current.result.loop_depth > 0) return current.node;
  workers_.push_back(&split_off(current.node, suffix));
  current.result.worker = workers_.back();
  return *workers_.back();
}

const std::string& Walk::worker_name(const Source& source) {
  const NodeDef* worker = visited_[source.node].worker;
  return (worker ? *worker : node(source.node)).name();
}

void Walk::move_colocations_to_workers() {
  for (const int position : order()) move_colocations(node(position));
  for (NodeDef* worker : workers_) move_colocations(*worker);
}

void Walk::move_colocations(NodeDef& colocated) {
  constexpr std::string_view prefix = "loc:@";
  if (!colocated.attr().contains("_class")) return;
  for (std::string& group : *attr(colocated, "_class").mutable_list()->mutable_s()) {
    if (!group.starts_with(prefix)) continue;
    const int position = position_of(std::string_view(group).substr(prefix.size()));
    if (position >= 0 && position < original_count()) group = cat(prefix, worker_name({position}));
  }
}

proto::AttrValue& attr(NodeDef& node, const std::string& name) {
  return (*node.mutable_attr())[name];
}

void wait_for(NodeDef& node, const std::string& other) {
  if (!other.empty()) node.add_input('^' + other);
}

void make_read(NodeDef& node, const Reference& reference) {
  node.set_op("ReadVariableOp");
  node.add_input(reference.handle);
  wait_for(node, reference.after);
  attr(node, "dtype").set_type(reference.dtype);
}

void give(Current& current, Reference reference) {
  reference.has_value = current.result.worker != nullptr;
  if (reference.has_value) make_read(current.node, reference);
  current.result.reference = std::move(reference);
}

}  // namespace weft::references
