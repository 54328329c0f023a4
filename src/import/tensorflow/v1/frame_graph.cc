#include "import/tensorflow/v1/frame_graph.h"

#include <map>

#include "core/text.h"
#include "import/tensorflow/import.h"
#include "import/tensorflow/v1/loop_frames.h"

namespace weft {

FrameGraph::FrameGraph(proto::GraphDef& graph) : graph_(graph), editor_(graph) {
  for (int i = 0; i < editor_.original_count(); ++i) {
    items_.push_back({&editor_.node(i), editor_.sources(i)});
  }
  std::map<std::pair<int, std::string>, int> children;
  for (const int position : editor_.order()) {
    int frame = frame_of_inputs(position);
    const auto& attrs = item(position).node->attr();
    if (is(position, "Enter") && attrs.contains("frame_name")) {
      const auto [child, is_new] =
          children.try_emplace({frame, attrs.at("frame_name").s()}, std::ssize(frames_));
      if (is_new) frames_.push_back({frame, frames_[frame].depth + 1});
      frame = child->second;
    }
    if (frames_[frame].depth > max_function_depth) {
      fail(Code::resource_exhausted, "loops nest more than ", max_function_depth,
           " deep, the limit");
    }
    move(position, frame);
  }
}

int FrameGraph::frame_of_outputs(int position) const {
  const int frame = items_[position].frame;
  return is(position, "Exit") && frame != nowhere ? frames_[frame].parent : frame;
}

int FrameGraph::common_frame(int a, int b) const {
  while (a != b) {
    int& deeper = frames_[a].depth > frames_[b].depth ? a : b;
    deeper = frames_[deeper].parent;
  }
  return a;
}

// TensorFlow 1 let a graph use a loop's values outside it, as long as no step needed them.
int FrameGraph::frame_of_inputs(int position) {
  std::vector<Source*> forward_edges;
  for (Source& source : item(position).sources) {
    const bool is_back_edge = is(source.node, "NextIteration") && is(position, "Merge");
    if (!is_back_edge) forward_edges.push_back(&source);
  }
  int frame = nowhere;
  for (const Source* source : forward_edges) {
    const int other = frame_of_outputs(source->node);
    if (other != nowhere) frame = frame == nowhere ? other : common_frame(frame, other);
  }
  if (frame == nowhere) frame = outermost;
  for (Source* source : forward_edges) {
    if (frame_of_outputs(source->node) != frame) *source = stray(*source, frame);
  }
  return frame;
}

std::string FrameGraph::input_text(const Source& source) const {
  const std::string& name = items_[source.node].node->name();
  if (source.is_control) return '^' + name;
  return source.output == 0 ? name : cat(name, ':', source.output);
}

void FrameGraph::move(int position, int frame) {
  item(position).frame = frame;
  frames_[frame].members.push_back(position);
}

int FrameGraph::add(int beside, std::string_view suffix, std::string_view op, int frame) {
  items_.push_back({&editor_.add(*item(beside).node, suffix, op)});
  const int position = static_cast<int>(items_.size()) - 1;
  move(position, frame);
  return position;
}

FrameGraph::Source FrameGraph::stray(const Source& source, int frame) {
  return {add(source.node, "stray", stray_loop_value_op, frame), 0, source.is_control};
}

void FrameGraph::finish() {
  for (const Item& each : items_) {
    if (each.is_removed || each.frame == nowhere) continue;
    each.node->clear_input();
    for (const Source& source : each.sources) each.node->add_input(input_text(source));
  }
  auto& nodes = *graph_.mutable_node();
  int kept = 0;
  for (int i = 0; i < nodes.size(); ++i) {
    if (!items_[i].is_removed) nodes.SwapElements(kept++, i);
  }
  nodes.DeleteSubrange(kept, nodes.size() - kept);
}

}  // namespace weft
