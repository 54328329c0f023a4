// The stand-in for the CUDA driver's calls.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <utility>

#include "devices/gpu/host_runner.h"
#include "devices/gpu/stand_in/machine.h"

namespace weft::testing {
namespace {

struct Event {
  int gpu;
  Clock clock;
};

struct Graph {
  int gpu;
  std::vector<Work> works;
  // For each, the earlier ones that it follows.
  std::vector<std::vector<std::size_t>> edges;
};

struct Function {
  int gpu;
  gpu::KernelSource source;
  // Null if it was loaded while the stand-in did not compute.
  const HostKernel* kernel;
};

constexpr int multiprocessors = 132;

std::array<int, Machine::gpu_count> contexts{0, 1};
thread_local std::vector<int> context_stack;
thread_local bool is_capturing = false;

template <class T>
T& as(void* handle) {
  require(handle != nullptr, "a handle is null");
  return *static_cast<T*>(handle);
}

CUresult call(const std::function<void(Machine& machine)>& body) {
  return checked(CUDA_ERROR_INVALID_VALUE, body);
}

CUresult call_outside_capture(const std::function<void(Machine& machine)>& body) {
  return call([&](Machine& machine) {
    require(!is_capturing, "made a call that a capture forbids");
    current_gpu();
    body(machine);
  });
}

template <class T, class Handle>
CUresult destroy(Handle handle) {
  return call([&](Machine& machine) {
    delete &as<T>(handle);
    --machine.usage.objects;
  });
}

template <class T, class Handle>
void create(Machine& machine, Handle* handle, T value) {
  *handle = reinterpret_cast<Handle>(new T(std::move(value)));
  ++machine.usage.objects;
}

std::size_t hash_of(const void* memory, std::size_t bytes) {
  return std::hash<std::string_view>()({static_cast<const char*>(memory), bytes});
}

void require_pinned(const void* memory, std::size_t bytes) {
  const auto* start = static_cast<const std::byte*>(memory);
  const auto& pinned = Machine::only().pinned;
  auto found = pinned.upper_bound(start);
  require(found != pinned.begin() && (--found, start + bytes <= found->first + found->second),
          "a copy's host memory is not pinned, or has been freed");
}

CUresult add_copy(const char* kind, CUstream stream, const std::function<void(Machine&)>& copy) {
  return call([&](Machine& machine) {
    ++machine.counts[kind];
    machine.add(
        queue_of(stream), [&machine, copy] { copy(machine); }, false);
  });
}

void fill_devices(gpu::Calls& calls) {
  calls.cuGetErrorString = [](CUresult status, const char** text) {
    *text = status == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "the stand-in refused it";
    return CUDA_SUCCESS;
  };
  calls.cuDriverGetVersion = [](int* version) {
    return call([&](Machine& machine) { *version = machine.settings.driver_version; });
  };
  calls.cuDeviceGetCount = [](int* count) { return *count = Machine::gpu_count, CUDA_SUCCESS; };
  calls.cuDeviceGet = [](CUdevice* device, int ordinal) {
    return call([&](Machine&) {
      require(ordinal >= 0 && ordinal < Machine::gpu_count, "there is no GPU ", ordinal);
      *device = ordinal;
    });
  };
  calls.cuDeviceGetName = [](char* name, int size, CUdevice) {
    return std::snprintf(name, size, "Stand-in"), CUDA_SUCCESS;
  };
  calls.cuDeviceGetAttribute = [](int* value, CUdevice_attribute attribute, CUdevice) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9
             : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT   ? multiprocessors
                                                                       : 0;
    return CUDA_SUCCESS;
  };
  calls.cuDeviceTotalMem = [](std::size_t* bytes, CUdevice) {
    return call([&](Machine& machine) { *bytes = machine.settings.memory_bytes; });
  };
  calls.cuDevicePrimaryCtxRetain = [](CUcontext* context, CUdevice device) {
    return *context = reinterpret_cast<CUcontext>(&contexts.at(device)), CUDA_SUCCESS;
  };
  calls.cuCtxPushCurrent = [](CUcontext context) {
    return context_stack.push_back(as<int>(context)), CUDA_SUCCESS;
  };
  calls.cuCtxPopCurrent = [](CUcontext*) { return context_stack.pop_back(), CUDA_SUCCESS; };
  calls.cuCtxEnablePeerAccess = [](CUcontext peer, unsigned) {
    return call([&](Machine&) { require(as<int>(peer) != current_gpu(), "is its own peer"); });
  };
}

void fill_memory(gpu::Calls& calls) {
  calls.cuMemAlloc = [](CUdeviceptr* address, std::size_t bytes) {
    bool fits = true;
    const CUresult status = call_outside_capture([&](Machine& machine) {
      fits = machine.usage.device_bytes + bytes <= machine.settings.memory_bytes;
      if (fits) *address = machine.allocate(current_gpu(), bytes);
      machine.counts["allocation"] += fits;
    });
    return fits ? status : CUDA_ERROR_OUT_OF_MEMORY;
  };
  calls.cuMemFree = [](CUdeviceptr address) {
    return call_outside_capture([&](Machine& machine) { machine.free(address); });
  };
  calls.cuMemHostAlloc = [](void** memory, std::size_t bytes, unsigned) {
    return call_outside_capture([&](Machine& machine) {
      *memory = new std::byte[bytes]();
      machine.usage.pinned_bytes += machine.pinned[static_cast<std::byte*>(*memory)] = bytes;
    });
  };
  calls.cuMemFreeHost = [](void* memory) {
    return call_outside_capture([&](Machine& machine) {
      require_pinned(memory, 1);
      machine.usage.pinned_bytes -=
          machine.pinned.extract(static_cast<std::byte*>(memory)).mapped();
      delete[] static_cast<std::byte*>(memory);
    });
  };
  calls.cuMemcpyHtoDAsync = [](CUdeviceptr to, const void* from, std::size_t bytes,
                               CUstream stream) {
    return add_copy("upload", stream, [=, hash = hash_of(from, bytes)](Machine& machine) {
      require_pinned(from, bytes);
      require(hash_of(from, bytes) == hash, "changed pinned memory before its copy had run");
      std::memcpy(machine.touch(to, bytes, true), from, bytes);
    });
  };
  calls.cuMemcpyDtoHAsync = [](void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    return add_copy("download", stream, [=](Machine& machine) {
      require_pinned(to, bytes);
      std::memcpy(to, machine.touch(from, bytes, false), bytes);
    });
  };
  calls.cuMemcpyDtoDAsync = [](CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                               CUstream stream) {
    return add_copy("device copy", stream, [=](Machine& machine) {
      std::memcpy(machine.touch(to, bytes, true), machine.touch(from, bytes, false), bytes);
    });
  };
  calls.cuMemcpyPeerAsync = [](CUdeviceptr to, CUcontext target, CUdeviceptr from, CUcontext source,
                               std::size_t bytes, CUstream stream) {
    return add_copy("peer copy", stream, [=](Machine& machine) {
      std::memcpy(machine.touch(to, bytes, true, as<int>(target)),
                  machine.touch(from, bytes, false, as<int>(source)), bytes);
    });
  };
}

void fill_streams(gpu::Calls& calls) {
  calls.cuStreamCreate = [](CUstream* stream, unsigned flags) {
    return call([&](Machine& machine) {
      require(flags == CU_STREAM_NON_BLOCKING, "a stream would wait for other libraries' work");
      *stream = reinterpret_cast<CUstream>(&machine.new_queue(current_gpu()));
      ++machine.usage.objects;
    });
  };
  calls.cuStreamDestroy = [](CUstream stream) {
    return call([&](Machine& machine) {
      require(queue_of(stream).entries.empty(), "destroyed a stream that has work to do");
      queue_of(stream).is_in_use = false;
      --machine.usage.objects;
    });
  };
  calls.cuStreamSynchronize = [](CUstream stream) {
    return call_outside_capture([&](Machine& machine) {
      require(!queue_of(stream).captured, "waited for a stream during its capture");
      machine.wait(queue_of(stream).clock);
    });
  };
  calls.cuStreamWaitEvent = [](CUstream stream, CUevent event, unsigned) {
    return call_outside_capture(
        [&](Machine&) { queue_of(stream).clock.join(as<Event>(event).clock); });
  };
  calls.cuEventCreate = [](CUevent* event, unsigned) {
    return call([&](Machine& machine) { create(machine, event, Event{current_gpu()}); });
  };
  calls.cuEventDestroy = destroy<Event>;
  calls.cuEventRecord = [](CUevent event, CUstream stream) {
    return call_outside_capture([&](Machine&) {
      const Queue& queue = queue_of(stream);
      require(as<Event>(event).gpu == queue.gpu, "recorded another GPU's event");
      require(!queue.captured, "recorded an event in another thread's capture");
      as<Event>(event).clock = queue.clock;
    });
  };
  calls.cuEventQuery = [](CUevent event) {
    bool has_passed = true;
    const CUresult status = call_outside_capture(
        [&](Machine& machine) { has_passed = machine.has_passed(as<Event>(event).clock); });
    return has_passed ? status : CUDA_ERROR_NOT_READY;
  };
  calls.cuEventSynchronize = [](CUevent event) {
    return call_outside_capture([&](Machine& machine) {
      ++machine.counts["wait"];
      machine.wait(as<Event>(event).clock);
    });
  };
}

// Nothing says which arguments are addresses, or which are written, so it looks and sees.
void run_kernel(const HostKernel& kernel, unsigned blocks, unsigned threads,
                std::vector<std::uint64_t> words) {
  Machine& machine = Machine::only();
  const auto contents = [](const Allocation* used) {
    return hash_of(used->memory.get(), used->bytes);
  };
  std::map<Allocation*, std::size_t> before;
  for (std::uint64_t& word : words) {
    if (!machine.is_device_address(word)) continue;
    const auto [allocation, memory] = machine.locate(word, 0);
    if (!before.contains(allocation)) before[allocation] = contents(allocation);
    word = reinterpret_cast<std::uint64_t>(memory);
  }
  run_host_kernel(kernel, blocks, threads, words.data());
  for (const auto& [allocation, hash] : before)
    machine.note_use(*allocation, contents(allocation) != hash);
}

Work kernel_work(const CUDA_KERNEL_NODE_PARAMS& launch) {
  Function& function = as<Function>(launch.func);
  const unsigned blocks = launch.gridDimX, threads = launch.blockDimX;
  const std::size_t bytes = parameter_bytes(function.source);
  require(function.gpu == current_gpu(), "launched another context's kernel");
  require(blocks >= 1 && blocks <= INT32_MAX && threads >= 1 && threads <= 1024 &&
              launch.gridDimY * launch.gridDimZ * launch.blockDimY * launch.blockDimZ == 1 &&
              launch.sharedMemBytes == 0 && bytes <= 4096,
          "a launch of ", blocks, " by ", threads, " with ", bytes, " bytes exceeds a limit");
  const auto* first = static_cast<const std::uint64_t*>(launch.kernelParams[0]);
  return [=, &function, words = std::vector(first, first + bytes / 8)] {
    if (!function.kernel) function.kernel = load_host_kernels({&function.source, 1})[0];
    run_kernel(*function.kernel, blocks, threads, words);
  };
}

void fill_kernels(gpu::Calls& calls) {
  // An image is the address of a Function, in digits.
  calls.compile_kernels = [](std::span<const gpu::KernelSource> sources, int) {
    Machine& machine = Machine::only();
    std::vector<const HostKernel*> kernels(sources.size());
    if (machine.settings.computes) kernels = load_host_kernels(sources);
    const std::lock_guard lock(machine.mutex);
    static auto& functions = *new std::deque<Function>;
    std::vector<std::string> images;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      functions.push_back({0, sources[i], kernels[i]});
      images.push_back(cat(reinterpret_cast<std::uint64_t>(&functions.back())));
    }
    return images;
  };
  calls.cuModuleLoadData = [](CUmodule* module, const void* image) {
    return call_outside_capture([&](Machine&) {
      *module = reinterpret_cast<CUmodule>(std::stoull(static_cast<const char*>(image)));
      as<Function>(*module).gpu = current_gpu();
    });
  };
  calls.cuModuleGetFunction = [](CUfunction* function, CUmodule module, const char*) {
    return *function = reinterpret_cast<CUfunction>(module), CUDA_SUCCESS;
  };
  calls.cuLaunchKernel = [](CUfunction handle, unsigned blocks, unsigned blocks_y,
                            unsigned blocks_z, unsigned threads, unsigned threads_y,
                            unsigned threads_z, unsigned shared_bytes, CUstream stream,
                            void** parameters, void**) {
    return call([&](Machine& machine) {
      machine.counts["kernel"] += !is_capturing;
      machine.add(queue_of(stream),
                  kernel_work({handle, blocks, blocks_y, blocks_z, threads, threads_y, threads_z,
                               shared_bytes, parameters}),
                  true);
    });
  };
}

// A node's handle is its number plus one.
std::size_t number_of(CUgraphNode node) { return reinterpret_cast<std::size_t>(node) - 1; }

CUgraphNode add_node(Graph& graph, Work work, std::span<const CUgraphNode> after) {
  graph.works.push_back(std::move(work));
  graph.edges.emplace_back();
  for (CUgraphNode earlier : after) graph.edges.back().push_back(number_of(earlier));
  return reinterpret_cast<CUgraphNode>(graph.works.size());
}

// Each node as early as its edges allow, in a random order of the nodes.
void launch_graph(Machine& machine, const Graph& graph, Queue& queue) {
  std::vector<std::size_t> wanted(graph.works.size());
  std::iota(wanted.begin(), wanted.end(), 0);
  std::ranges::shuffle(wanted, machine.random);
  std::vector<bool> is_queued(wanted.size());
  while (!wanted.empty()) {
    const std::size_t node = wanted.back();
    const auto missing =
        std::ranges::find(graph.edges[node], false, [&](std::size_t i) { return is_queued[i]; });
    if (missing != graph.edges[node].end()) {
      wanted.push_back(*missing);
      continue;
    }
    if (!is_queued[node]) machine.add(queue, graph.works[node], true);
    is_queued[node] = true;
    wanted.pop_back();
  }
}

void fill_graphs(gpu::Calls& calls) {
  calls.cuGraphCreate = [](CUgraph* graph, unsigned) {
    return call([&](Machine& machine) { create(machine, graph, Graph{current_gpu()}); });
  };
  calls.cuGraphAddKernelNode = [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  std::size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) {
    return call([&](Machine&) {
      *node = add_node(as<Graph>(graph), kernel_work(*launch), {after, count});
    });
  };
  calls.cuGraphAddChildGraphNode = [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                      std::size_t count, CUgraph child) {
    return call([&](Machine&) {
      const auto all = [works = as<Graph>(child).works] {
        for (const Work& work : works) work();
      };
      *node = add_node(as<Graph>(graph), all, {after, count});
    });
  };
  calls.cuGraphAddDependencies_v2 = [](CUgraph graph, const CUgraphNode* from,
                                       const CUgraphNode* to, const CUgraphEdgeData*,
                                       std::size_t count) {
    return call([&](Machine&) {
      for (std::size_t i = 0; i < count; ++i)
        as<Graph>(graph).edges.at(number_of(to[i])).push_back(number_of(from[i]));
    });
  };
  calls.cuStreamBeginCapture = [](CUstream stream, CUstreamCaptureMode mode) {
    return call_outside_capture([&](Machine&) {
      require(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, "a capture would stop other threads");
      queue_of(stream).captured.emplace();
      is_capturing = true;
    });
  };
  calls.cuStreamEndCapture = [](CUstream stream, CUgraph* graph) {
    bool is_valid = true;
    const CUresult status = call([&](Machine& machine) {
      Queue& queue = queue_of(stream);
      require(std::exchange(is_capturing, false) && queue.captured, "ended no capture");
      is_valid = machine.settings.can_capture;
      if (is_valid) create(machine, graph, Graph{queue.gpu, std::move(*queue.captured)});
      queue.captured.reset();
    });
    return is_valid ? status : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  };
  calls.cuGraphInstantiateWithFlags = [](CUgraphExec* executable, CUgraph graph,
                                         unsigned long long) {
    return call_outside_capture(
        [&](Machine& machine) { create(machine, executable, as<Graph>(graph)); });
  };
  calls.cuGraphDestroy = destroy<Graph>;
  calls.cuGraphExecDestroy = destroy<Graph>;
  calls.cuGraphLaunch = [](CUgraphExec executable, CUstream stream) {
    return call_outside_capture([&](Machine& machine) {
      require(as<Graph>(executable).gpu == current_gpu(), "launched another context's graph");
      ++machine.counts["graph"];
      machine.counts["node"] += int(as<Graph>(executable).works.size());
      launch_graph(machine, as<Graph>(executable), queue_of(stream));
    });
  };
}

}  // namespace

int current_gpu() {
  require(!context_stack.empty(), "made a call without a context");
  return context_stack.back();
}

Queue& queue_of(CUstream stream) {
  Queue& queue = as<Queue>(stream);
  require(queue.is_in_use && queue.gpu == current_gpu(), "used a stream outside its context");
  return queue;
}

void stand_in_for_driver(gpu::Calls& calls) {
  for (const auto fill : {fill_devices, fill_memory, fill_streams, fill_kernels, fill_graphs})
    fill(calls);
}

}  // namespace weft::testing
