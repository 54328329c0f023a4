#include "devices/gpu/replay.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace weft::gpu {
namespace {

constexpr std::size_t max_recordings = 8;
// From this compute capability on, a kernel can start before the one that it follows has ended.
constexpr int early_start_architecture = 90;

using Words = absl::InlinedVector<std::uint64_t, 64>;

Words words_of(const Schedule::Kernel& kernel, const Frame& frame) {
  Words words;
  for (const Address& argument : kernel.arguments) words.push_back(frame.number_of(argument));
  return words;
}

std::optional<Schedule::Kernel> unpacking(const Schedule& schedule, const Frame& frame) {
  const auto units = int64_t(frame.bases[Address::pack_units]);
  if (units == 0) return std::nullopt;
  Schedule::Kernel kernel = schedule.unpack;
  kernel.blocks = unsigned(ceil_div(units, kernel.threads));
  return kernel;
}

void launch(const Schedule::Kernel& kernel, const Frame& frame) {
  Words words = words_of(kernel, frame);
  void* parameter = words.data();
  WEFT_CUDA(cuLaunchKernel, kernel.function, kernel.blocks, 1, 1, kernel.threads, 1, 1, 0,
            frame.stream, &parameter, nullptr);
}

void launch(const Schedule::LibraryCall& call, const Frame& frame) { call(frame); }

// Kernels become nodes directly. Only a library's call needs a capture, which another thread can
// break by waiting for the whole device.
class GraphBuilder {
 public:
  GraphBuilder(const Frame& frame, const Context& context) : frame_(frame), context_(context) {
    CUgraph graph = nullptr;
    WEFT_CUDA(cuGraphCreate, &graph, 0);
    graph_.reset(graph, cuda().cuGraphDestroy);
  }

  Owned<CUgraphExec> build(const Schedule& schedule) && {
    std::vector<Node> first, nodes;
    if (const auto kernel = unpacking(schedule, frame_)) first.push_back(add(*kernel, {}));
    for (const Schedule::Call& call : schedule.calls) {
      std::vector<Node> after;
      for (const int earlier : call.after) after.push_back(nodes[earlier]);
      nodes.push_back(std::visit(
          [&](const auto& work) { return add(work, after.empty() ? first : after); }, call.work));
    }
    CUgraphExec executable = nullptr;
    WEFT_CUDA(cuGraphInstantiateWithFlags, &executable, graph_.get(), 0);
    // The driver keeps one that is still running until it ends.
    return {executable, [&context = context_](CUgraphExec unused) {
              const Context::Current current(context);
              cuda().cuGraphExecDestroy(unused);
            }};
  }

 private:
  struct Node {
    CUgraphNode handle = nullptr;
    bool is_kernel;
  };

  Node add(const Schedule::Kernel& kernel, const std::vector<Node>& after) {
    const bool starts_early = kernel.may_start_early &&
                              context_.architecture >= early_start_architecture &&
                              cuda().cuGraphAddDependencies_v2;
    std::vector<CUgraphNode> ended, begun;
    for (const Node& earlier : after)
      (starts_early && earlier.is_kernel ? begun : ended).push_back(earlier.handle);
    Words words = words_of(kernel, frame_);
    void* parameter = words.data();
    const CUDA_KERNEL_NODE_PARAMS parameters{
        kernel.function, kernel.blocks, 1, 1, kernel.threads, 1, 1, 0, &parameter};
    Node node{.is_kernel = true};
    WEFT_CUDA(cuGraphAddKernelNode, &node.handle, graph_.get(), ended.data(), ended.size(),
              &parameters);
    const CUgraphEdgeData edge{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                               .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    for (const CUgraphNode& earlier : begun)
      WEFT_CUDA(cuGraphAddDependencies_v2, graph_.get(), &earlier, &node.handle, &edge, 1);
    return node;
  }

  Node add(const Schedule::LibraryCall& call, const std::vector<Node>& after) {
    std::vector<CUgraphNode> ended;
    for (const Node& earlier : after) ended.push_back(earlier.handle);
    Node node{.is_kernel = false};
    WEFT_CUDA(cuGraphAddChildGraphNode, &node.handle, graph_.get(), ended.data(), ended.size(),
              capture(call).get());
    return node;
  }

  Owned<CUgraph> capture(const Schedule::LibraryCall& call) const {
    // In this mode, other threads may go on allocating and waiting.
    WEFT_CUDA(cuStreamBeginCapture, frame_.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    std::exception_ptr failure;
    try {
      call(frame_);
    } catch (...) {
      failure = std::current_exception();
    }
    CUgraph graph = nullptr;
    WEFT_CUDA(cuStreamEndCapture, frame_.stream, &graph);
    Owned<CUgraph> captured(graph, cuda().cuGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    return captured;
  }

  const Frame& frame_;
  const Context& context_;
  Owned<CUgraph> graph_;
};

}  // namespace

CUgraphExec Replay::graph_for(const Schedule& schedule, const Frame& frame,
                              const Context& context) {
  const auto found = std::ranges::find_if(recordings_, [&](const Recording& recording) {
    return std::ranges::equal(recording.bases, frame.bases);
  });
  if (found == recordings_.end()) {
    recordings_.push_front({{frame.bases.begin(), frame.bases.end()}});
    if (recordings_.size() > max_recordings) recordings_.pop_back();
    return nullptr;
  }
  recordings_.splice(recordings_.begin(), recordings_, found);
  if (found->graph || launches_to_wait_-- > 0) return found->graph.get();
  try {
    found->graph = GraphBuilder(frame, context).build(schedule);
  } catch (const Error& error) {
    log_fallback("a step runs call by call for now: " + error.message());
    launches_to_wait_ = std::exchange(next_wait_, 2 * next_wait_);
  }
  return found->graph.get();
}

void Replay::issue(const Schedule& schedule, const Frame& frame, const Context& context) {
  const bool has_several = schedule.calls.size() > 1 || frame.bases[Address::pack_units] > 0;
  if (CUgraphExec graph = has_several ? graph_for(schedule, frame, context) : nullptr)
    return WEFT_CUDA(cuGraphLaunch, graph, frame.stream);
  if (const auto kernel = unpacking(schedule, frame)) launch(*kernel, frame);
  for (const Schedule::Call& call : schedule.calls)
    std::visit([&](const auto& work) { launch(work, frame); }, call.work);
}

}  // namespace weft::gpu
