#pragma once

namespace weft {

namespace proto {
class GraphDef;
}

// Rewrites the TensorArray and Stack ops whose handles were strings as their latest versions, whose
// handles are resources. It expects that references have been converted.
void upgrade_step_resources(proto::GraphDef& graph);

}  // namespace weft
