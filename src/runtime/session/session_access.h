#pragma once

// What weft's own code may see of sessions and steps.

#include "graph/ir/node.h"
#include "weft/session.h"

namespace weft {

class Environment;

const SessionOptions& options_of(const Session& session);
// The session's state, once the variables that were added to its graph are initialised.
Environment& environment_of(const Session& session);
// A session of the same graph and options, with state of its own, whose variables have no values.
Session blank_session_like(const Session& session);

// The graph that the step runs: inlined, rewritten, placed and partitioned. Its
// placement may depend on the sizes of the feeds, which are otherwise guessed.
const Function& step_graph(const Step& step, std::span<const Tensor> feeds = {});
// The same made anew, since sizes that lead to one placement share a graph and its reasons.
FunctionRef replanned_graph(const Step& step, std::span<const Shape> feeds);

}  // namespace weft
