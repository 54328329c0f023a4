#pragma once

// Working with some rows of a variable, and with gradients that are rows.

#include "weft/gradients.h"

namespace weft::train {

Value read_rows(const Variable& table, const Value& indices);
// `rows` may be a scalar.
Effect set_rows(const Variable& table, const Value& indices, const Value& rows);
// That of any number of its rows.
Shape shape_of_rows(const Variable& table);

// The same gradient with each row once. Its size depends on the data, so each new one is compiled.
SparseRows merged(const SparseRows& sparse);
// These two merge repeats without changing a size. The first gives, for each index, the first place
// that has it. The second puts the sum of an index's rows at that place, and zeros at its others.
Value first_places(const Value& indices);
Value summed_at(const Value& places, const Value& rows);

// Neither of these computes the dense form of a gradient that is rows.
Effect add_gradient(const Variable& variable, const Value& gradient);
void await_gradient(const Value& gradient, Effects& awaited);

}  // namespace weft::train
