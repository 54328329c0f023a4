#pragma once

namespace weft {

namespace proto {
class GraphDef;
}

// The op of a node that stands for a value of a loop where that value cannot be had.
inline constexpr const char* stray_loop_value_op = "_StrayLoopValue";

// Rewrites each of TensorFlow 1's loops (Enter, Merge, LoopCond, Switch, NextIteration, Exit) as a
// While with two new functions, so that the graph has no cycles. Enter and Exit nodes stay, as
// Identities, so every name outside a loop still stands for its tensor. It expects that references
// have been converted. What makes no sense becomes a stray value, an error only if it is needed.
void convert_loop_frames(proto::GraphDef& graph);

}  // namespace weft
