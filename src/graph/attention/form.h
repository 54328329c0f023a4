#pragma once

// A graph holds attention in ordinary ops, which TensorFlow can run and which can be differentiated
// any number of times. A call of such ops has its form as hints, and a step replaces it, or ops
// that are found to have a form, with the op _Attention.

#include <optional>

#include "graph/ir/node.h"
#include "program/ir/attend.h"

namespace weft {

struct AttentionForm {
  // Of the inputs after the queries, the keys and the values. They apply in order.
  enum class Role : std::uint8_t {
    factor,   // A scalar that multiplies the products.
    divisor,  // The same, which divides them.
    bias,     // From here to the gates, they broadcast with the scores. See Attend::Change.
    mask,
    inverse_mask,
    gate,  // Floats or bools.
    inverse_gate,
    fill,     // The scalar that goes with the mask before it.
    offsets,  // These two are integers that broadcast to [batch]. See Attend::Operand.
    lengths,
    seed,  // For dropout, as StatelessRandomUniform takes it.
  };
  static constexpr int first_role = 3, output = 3;

  static bool is_mask(Role role) { return role == Role::mask || role == Role::inverse_mask; }

  // Three if there are no heads.
  int rank() const { return static_cast<int>(axes.size()) / 4; }
  // Which axes of the queries, keys, values or output are its batch, heads, positions and width.
  Dims axes_of(int tensor) const;
  // What takes a tensor in that order to the tensor's own.
  Dims inverse_axes_of(int tensor) const;

  Attrs as_attrs() const;
  Attrs as_hints() const;
  // Of an _Attention or its gradient. Throws if it is not well formed.
  static AttentionForm from_attrs(const Node& node);

  // Those of the four tensors in turn.
  Dims axes;
  std::vector<Role> roles;
  AttentionRules rules;
  // Whether adjacent heads share a head of the keys and values. Otherwise heads broadcast.
  bool is_grouped = false;
};

// Of a call that gives attention's output; or that takes the output's gradient as one more input,
// and gives those of the first three.
std::optional<AttentionForm> hinted_form(const Node& node);

}  // namespace weft
