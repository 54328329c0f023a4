#pragma once

// A TensorFlow 1 graph, with its nodes sorted into the frames of its loops.

#include <deque>
#include <string>
#include <vector>

#include "import/tensorflow/v1/graph_editor.h"

namespace weft {

class FrameGraph {
 public:
  using Source = GraphEditor::Source;
  static constexpr int outermost = 0;
  // The frame of a node that is gone, or that depends on a missing input or on a cycle.
  static constexpr int nowhere = -1;

  struct Item {
    proto::NodeDef* node = nullptr;
    // These, not the node's text, are its inputs until `finish`.
    std::vector<Source> sources;
    // Enter and Exit nodes belong to the frame that they lead into and out of.
    int frame = nowhere;
    bool is_removed = false;
  };

  struct Frame {
    int parent = outermost;
    int depth = 0;
    std::vector<int> members;
  };

  explicit FrameGraph(proto::GraphDef& graph);

  // A frame comes after its parent.
  const std::vector<Frame>& frames() const { return frames_; }
  int size() const { return static_cast<int>(items_.size()); }
  Item& item(int position) { return items_[position]; }
  bool is(int position, std::string_view op) const { return items_[position].node->op() == op; }
  std::string input_text(const Source& source) const;

  void move(int position, int frame);
  // A new node, with a name that starts with that of `beside`.
  int add(int beside, std::string_view suffix, std::string_view op, int frame);
  // A stand-in in `frame`, for a value that cannot be had there.
  Source stray(const Source& source, int frame);

  // Writes the inputs back, and deletes the nodes that were removed.
  void finish();

 private:
  int frame_of_outputs(int position) const;
  int common_frame(int a, int b) const;
  int frame_of_inputs(int position);

  proto::GraphDef& graph_;
  GraphEditor editor_;
  std::deque<Item> items_;
  std::vector<Frame> frames_{1};
};

}  // namespace weft
