// References through branches and loops.

#include "core/text.h"
#include "import/tensorflow/v1/reference_walk.h"

namespace weft::references {
namespace {

// A handle that arrives only once the variable is ready, and is dead if it never will be.
std::string ready_handle(Walk& walk, const NodeDef& user, const Reference& reference, int input) {
  if (reference.after.empty()) return reference.handle;
  NodeDef& ready = walk.add(user, cat("input_", input), "Identity");
  ready.add_input(reference.handle);
  wait_for(ready, reference.after);
  attr(ready, "T").set_type(proto::DT_RESOURCE);
  return ready.name();
}

// These two are for fetches of both of the original's outputs.
void keep_switch(Walk& walk, Current& current, const NodeDef& forward, const Reference& input) {
  NodeDef& read = walk.add(current.node, "read", "");
  make_read(read, input);
  *current.node.mutable_input() = forward.input();
  current.node.set_input(0, read.name());
  attr(current.node, "T").set_type(input.dtype);
}

void keep_merge(Walk& walk, NodeDef& node, const Reference& merged) {
  NodeDef& read = walk.add(node, "read", "");
  make_read(read, merged);
  node.set_op("IdentityN");
  node.add_input(read.name());
  node.add_input(merged.handle + ":1");
  for (const auto dtype : {merged.dtype, proto::DT_INT32})
    attr(node, "T").mutable_list()->add_type(dtype);
}

}  // namespace

void convert_forward(Walk& walk, Current& current, const ReferenceOp& op) {
  const Reference first = *walk.reference_at(current.sources[0]);
  NodeDef& forward = walk.take_over(current, "handle", op.replacement);
  attr(forward, "T").set_type(proto::DT_RESOURCE);
  Reference result{
      .handle = forward.name(), .dtype = first.dtype, .declaration = first.declaration};
  for (int i = 0; i < op.references; ++i) {
    const std::optional<Reference> reference = walk.reference_at(current.sources[i]);
    if (!reference) {
      walk.visited(current.sources[i]).returns_handle = true;
      continue;
    }
    forward.set_input(i, ready_handle(walk, forward, *reference, i));
    result.variables |= reference->variables;
    if (reference->declaration != result.declaration) result.declaration = nullptr;
  }

  if (op.replacement == "Switch") {
    current.result.is_switch = true;
    if (current.result.worker) keep_switch(walk, current, forward, first);
    // Reading before the Switch would fail where it guards an uninitialised variable.
    result.has_value = false;
    current.result.reference = std::move(result);
  } else if (op.replacement == "Merge" && current.result.worker) {
    keep_merge(walk, current.node, result);
    current.result.reference = std::move(result);
  } else {
    give(current, std::move(result));
  }
}

}  // namespace weft::references
