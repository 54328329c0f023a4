#pragma once

// A model as a GraphDef. Its state goes in hints, which TensorFlow ignores, and its assets in a
// folder beside it.

#include "proto/weft/graph.pb.h"
#include "weft/model.h"

namespace weft {

void save_graph_file(const Model& model, const std::filesystem::path& path);

// Before the import, points the graph to the assets that were saved beside it in `folder`.
void bind_assets_beside(proto::GraphDef& graph, const std::filesystem::path& folder);
// After it, moves the state out of the hints and into the session.
void restore_hinted_state(const Session& session);

}  // namespace weft
