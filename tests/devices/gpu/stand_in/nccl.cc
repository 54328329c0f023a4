// The stand-in for NCCL, for ranks in one process. A collective starts once all have called it.

#include <algorithm>
#include <cstring>

#include "devices/gpu/stand_in/machine.h"
#include "devices/nccl/calls.h"

namespace weft::testing {
namespace {

enum class Kind { all_reduce, all_gather, broadcast };

struct Call {
  Kind kind;
  std::size_t count;
  ncclDataType_t type;
  int root;
  bool operator==(const Call&) const = default;
};

struct Rank {
  std::shared_ptr<std::vector<Rank*>> peers;
  int gpu;
  std::optional<Call> call;
  CUdeviceptr from = 0, to = 0;
  Queue* queue = nullptr;
};

using Bytes = std::vector<std::byte>;

Rank& rank_of(ncclComm_t handle) { return *reinterpret_cast<Rank*>(handle); }

template <class T>
void add_to(Bytes& sum, const Bytes& part) {
  for (std::size_t i = 0; i < sum.size() / sizeof(T); ++i)
    reinterpret_cast<T*>(sum.data())[i] += reinterpret_cast<const T*>(part.data())[i];
}

Bytes combine(const Call& call, const std::vector<Bytes>& parts) {
  Bytes result = parts[call.root];
  for (std::size_t i = 1; i < parts.size() && call.kind != Kind::broadcast; ++i) {
    if (call.kind == Kind::all_gather) {
      result.insert(result.end(), parts[i].begin(), parts[i].end());
    } else {
      (call.type == ncclFloat32   ? add_to<float>
       : call.type == ncclFloat64 ? add_to<double>
       : call.type == ncclInt32   ? add_to<std::int32_t>
                                  : add_to<std::int64_t>)(result, parts[i]);
    }
  }
  return result;
}

// Every stream reads its part, and then, after all have, writes the result.
void launch(Machine& machine, const std::vector<Rank*>& ranks) {
  const Call call = *ranks[0]->call;
  const std::size_t bytes = call.count * (call.type == ncclUint8                               ? 1
                                          : call.type == ncclFloat32 || call.type == ncclInt32 ? 4
                                                                                               : 8);
  const auto parts = std::make_shared<std::vector<Bytes>>(ranks.size());
  Clock all_have_read;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    require(std::exchange(ranks[i]->call, std::nullopt) == call,
            "the ranks' collectives are in different orders");
    const auto read = [=, &machine, from = ranks[i]->from] {
      const std::byte* const memory = machine.touch(from, bytes, false);
      (*parts)[i].assign(memory, memory + bytes);
    };
    machine.add(*ranks[i]->queue, read, true);
    all_have_read.join(ranks[i]->queue->clock);
  }
  for (const Rank* rank : ranks) {
    rank->queue->clock.join(all_have_read);
    const auto write = [=, &machine, to = rank->to] {
      const Bytes result = combine(call, *parts);
      std::memcpy(machine.touch(to, result.size(), true), result.data(), result.size());
    };
    machine.add(*rank->queue, write, true);
  }
  ++machine.counts["collective"];
}

ncclResult_t enqueue(const Call& call, const void* from, void* to, ncclComm_t handle,
                     cudaStream_t stream) {
  return checked(ncclInvalidUsage, [&](Machine& machine) {
    Rank& rank = rank_of(handle);
    require(!rank.call && rank.gpu == current_gpu(), "misused a communicator");
    rank = {rank.peers, rank.gpu, call, CUdeviceptr(from), CUdeviceptr(to), &queue_of(stream)};
    if (std::ranges::all_of(*rank.peers, [](const Rank* peer) { return peer && peer->call; }))
      launch(machine, *rank.peers);
  });
}

ncclResult_t poll(ncclComm_t handle, ncclResult_t* state) {
  return checked(ncclInvalidUsage, [&](Machine& machine) {
    const Rank& rank = rank_of(handle);
    const auto shares_gpu = [&](const Rank* peer) {
      return peer && peer != &rank && peer->gpu == rank.gpu;
    };
    const bool is_waiting =
        rank.call || (!rank.queue && std::ranges::count(*rank.peers, nullptr) > 0);
    *state = std::ranges::any_of(*rank.peers, shares_gpu) ? ncclInvalidUsage
             : is_waiting                                 ? ncclInProgress
                                                          : ncclSuccess;
    if (*state == ncclSuccess && rank.queue) machine.wait(rank.queue->clock);
  });
}

}  // namespace

void stand_in_for_nccl() {
  // Ranks are never freed, since their peers still look at them.
  static auto& ranks = *new std::deque<Rank>;
  static auto& groups = *new std::deque<std::shared_ptr<std::vector<Rank*>>>;
  static gpu::NcclCalls calls;
  calls.ncclGetErrorString = [](ncclResult_t) { return "the stand-in refused it"; };
  calls.ncclGetUniqueId = [](ncclUniqueId* id) {
    return checked(ncclInternalError, [&](Machine&) {
      *id = {{static_cast<char>(groups.size())}};
      groups.push_back(std::make_shared<std::vector<Rank*>>());
    });
  };
  calls.ncclCommInitRankConfig = [](ncclComm_t* handle, int count, ncclUniqueId id, int own,
                                    ncclConfig_t* config) {
    return checked(ncclInvalidUsage, [&](Machine& machine) {
      require(config->blocking == 0, "a call would wait for ever for a dead rank");
      Rank& rank = ranks.emplace_back(Rank{groups.at(id.internal[0]), current_gpu()});
      rank.peers->resize(count);
      rank.peers->at(own) = &rank;
      *handle = reinterpret_cast<ncclComm_t>(&rank);
      ++machine.usage.objects;
    });
  };
  calls.ncclCommGetAsyncError = poll;
  calls.ncclCommAbort = [](ncclComm_t handle) {
    return checked(ncclInvalidUsage, [&](Machine& machine) {
      rank_of(handle).call.reset();
      --machine.usage.objects;
    });
  };
  calls.ncclAllReduce = [](const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t handle, cudaStream_t stream) {
    return operation == ncclSum ? enqueue({Kind::all_reduce, count, type}, from, to, handle, stream)
                                : ncclInvalidArgument;
  };
  calls.ncclAllGather = [](const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclComm_t handle, cudaStream_t stream) {
    return enqueue({Kind::all_gather, count, type}, from, to, handle, stream);
  };
  calls.ncclBroadcast = [](const void* from, void* to, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t handle, cudaStream_t stream) {
    return enqueue({Kind::broadcast, count, type, root}, from, to, handle, stream);
  };
  gpu::substitute_calls(calls);
}

}  // namespace weft::testing
