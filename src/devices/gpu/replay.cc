#include "devices/gpu/replay.h"

#include <algorithm>

namespace weft::gpu {
namespace {

constexpr std::size_t max_recordings = 8;
constexpr int max_failed_captures = 3;

// Null if it fails, as when a library makes a call that a capture forbids. Nothing has run then.
Owned<CUgraphExec> capture(std::span<const Schedule::Call> calls, const Frame& frame,
                           const Context& context) {
  // In this mode, other threads may go on allocating and waiting.
  if (cuda().cuStreamBeginCapture(frame.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) !=
      CUDA_SUCCESS)
    return nullptr;
  bool is_whole = true;
  try {
    for (const Schedule::Call& call : calls) call(frame);
  } catch (const std::exception&) {
    is_whole = false;
  }
  CUgraph graph = nullptr;
  if (cuda().cuStreamEndCapture(frame.stream, &graph) != CUDA_SUCCESS) return nullptr;
  CUgraphExec executable = nullptr;
  is_whole = is_whole && cuda().cuGraphInstantiateWithFlags(&executable, graph, 0) == CUDA_SUCCESS;
  cuda().cuGraphDestroy(graph);
  if (!is_whole) return nullptr;
  // The driver keeps one that is still running until it ends.
  return {executable, [&context](CUgraphExec unused) {
            const Context::Current current(context);
            cuda().cuGraphExecDestroy(unused);
          }};
}

}  // namespace

void Replay::issue(std::span<const Schedule::Call> calls, const Frame& frame,
                   const Context& context) {
  if (calls.size() > 1 && failed_captures_ < max_failed_captures) {
    const auto found = std::ranges::find_if(recordings_, [&](const Recording& recording) {
      return std::ranges::equal(recording.bases, frame.bases);
    });
    if (found == recordings_.end()) {
      recordings_.push_front({{frame.bases.begin(), frame.bases.end()}});
      if (recordings_.size() > max_recordings) recordings_.pop_back();
    } else {
      recordings_.splice(recordings_.begin(), recordings_, found);
      if (!found->graph) found->graph = capture(calls, frame, context);
      if (found->graph) return WEFT_CUDA(cuGraphLaunch, found->graph.get(), frame.stream);
      ++failed_captures_;
    }
  }
  for (const Schedule::Call& call : calls) call(frame);
}

}  // namespace weft::gpu
