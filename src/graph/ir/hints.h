#pragma once

// Hints that importers leave on nodes, for the rest of weft.

namespace weft {

// Marks a While that was a frame of TensorFlow 1. As there, a step runs only the variables that it
// needs, even if others change state.
inline constexpr const char* converted_loop_hint = "_converted_loop";

// On a converted variable's handle, the name of the node that the variable was. It is empty for a
// TemporaryVariable, which is no part of a model.
inline constexpr const char* variable_name_hint = "_variable_name";

// Marks a Cast that rounds a result only because it is stored narrow. Those who widen it again may
// take it unrounded.
inline constexpr const char* storage_cast_hint = "_storage_cast";

// Marks a node whose products of f32 keep all their bits, whatever the session's precision.
inline constexpr const char* exact_products_hint = "_exact_products";

}  // namespace weft
