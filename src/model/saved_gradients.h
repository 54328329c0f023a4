#pragma once

#include "proto/weft/saved_model.pb.h"

namespace weft {

// Gives each `tf.custom_gradient` of a SavedModel its function, as a hint, and the tensors that
// this captures, as further inputs. One that captures anything from outside its own function is
// left as it is, and cannot be differentiated.
void attach_saved_gradients(proto::MetaGraphDef& meta_graph);

// TensorFlow cannot find a saved gradient in what weft writes, and refuses to train through its
// node. This lets it derive those that are no other than the derivative. weft still uses them.
void forget_plain_gradients(proto::GraphDef& graph);

}  // namespace weft
