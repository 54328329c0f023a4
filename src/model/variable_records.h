#pragma once

// What a model's files say of its variables beyond the graph: their names, and which are trained.

#include "graph/build/builder.h"
#include "model/restore_plan.h"
#include "proto/weft/saved_model.pb.h"
#include "weft/signature.h"

namespace weft {

// `tf.saved_model.save` of a Keras 3 model saves copies of the variables that its signatures use.
void restore_originals_of_copies(RestorePlan& plan, const Signatures& signatures,
                                 const Function& main);

// Notes each variable's key, so that `restore_weights` finds it in checkpoints of the same model.
void note_checkpoint_keys(const RestorePlan& plan);

// TensorFlow 1 lists the trainable variables in a collection.
void apply_collections(const proto::MetaGraphDef& meta_graph, GraphState& graph);

// TensorFlow 2 describes its variables in a graph of objects, and gives the nodes names such as
// "Variable_3". Afterwards `graph` lists each variable once, under the name that Python knew.
void apply_object_graph(const proto::SavedObjectGraph& objects, const CheckpointReader& checkpoint,
                        const Signatures& signatures, GraphState& graph);

}  // namespace weft
