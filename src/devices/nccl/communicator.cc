#include "devices/gpu/communicator.h"

#include <dlfcn.h>

#include <cstring>
#include <functional>
#include <thread>

#include "core/dims.h"
#include "core/text.h"
#include "devices/gpu/gpu.h"
#include "devices/nccl/calls.h"

namespace weft::gpu {
namespace {

static_assert(sizeof(ncclUniqueId) == communicator_id_bytes);

std::atomic<const NcclCalls*> substitute;

std::optional<NcclCalls> load() {
  void* const library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (!library) return std::nullopt;
  NcclCalls calls;
#define WEFT_FIND(name)                                                       \
  calls.name = reinterpret_cast<decltype(calls.name)>(dlsym(library, #name)); \
  if (!calls.name) return std::nullopt;
  WEFT_NCCL_CALLS(WEFT_FIND)
  return calls;
}

// Null if it is missing, or older than 2.14.
const NcclCalls* nccl() {
  if (const NcclCalls* calls = substitute) return calls;
  static const std::optional<NcclCalls> loaded = load();
  return loaded ? &*loaded : nullptr;
}

void check_nccl(ncclResult_t status) {
  if (status != ncclSuccess && status != ncclInProgress)
    fail(Code::unavailable, "NCCL failed: ", nccl()->ncclGetErrorString(status));
}

// NCCL would wait for ever for a rank that has died, so none of its calls may block: this polls.
class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(int ranks, int gpu, std::stop_token broken)
      : ranks_(ranks), context_(Context::of(gpu)), stream_(context_), broken_(std::move(broken)) {}
  ~NcclCommunicator() override { close(); }

  void join(const Tensor& id, int rank) {
    ncclUniqueId unique;
    std::memcpy(&unique, id.bytes().data(), sizeof unique);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    const Context::Current current(context_);
    check_nccl(nccl()->ncclCommInitRankConfig(&handle_, ranks_, unique, rank, &config));
    await({});
  }

  Tensor all_reduce(const Tensor& x) override {
    const ncclDataType_t type = x.dtype() == f32   ? ncclFloat32
                                : x.dtype() == f64 ? ncclFloat64
                                : x.dtype() == i32 ? ncclInt32
                                                   : ncclInt64;
    return run(x, x.shape(), [&](const void* from, void* to) {
      return nccl()->ncclAllReduce(from, to, x.count(), type, ncclSum, handle_, stream_.handle());
    });
  }

  Tensor all_gather(const Tensor& x) override {
    return run(x, joined({{ranks_}, x.shape().dims()}), [&](const void* from, void* to) {
      return nccl()->ncclAllGather(from, to, x.count() * size_of(x.dtype()), ncclUint8, handle_,
                                   stream_.handle());
    });
  }

  Tensor broadcast(const Tensor& x, int root) override {
    return run(x, x.shape(), [&](const void* from, void* to) {
      return nccl()->ncclBroadcast(from, to, x.count() * size_of(x.dtype()), ncclUint8, root,
                                   handle_, stream_.handle());
    });
  }

 private:
  // On a stream of its own, so that it overlaps the kernels that do not need its result.
  Tensor run(const Tensor& x, const Shape& shape,
             const std::function<ncclResult_t(const void* from, void* to)>& enqueue) {
    if (!handle_) fail(Code::aborted, "an earlier collective has failed");
    const GpuBuffer& from = *GpuBuffer::of(x);
    const std::shared_ptr<GpuBuffer> to =
        from.gpu->allocate(shape.count() * size_of(x.dtype()), MemoryPool::User::copy);
    try {
      const Context::Current current(context_);
      stream_.follow(from.ready);
      stream_.follow(to->block.last_use);
      check_nccl(enqueue(reinterpret_cast<const void*>(from.address()),
                         reinterpret_cast<void*>(to->address())));
      // The work is on the stream only once the call is no longer in progress.
      await({});
      await(stream_.mark());
    } catch (...) {
      // Before the buffers go back to their pool.
      close();
      throw;
    }
    return device_tensor(x.dtype(), shape, to);
  }

  void await(const Fence& fence) const {
    for (int polls = 0;; ++polls) {
      ncclResult_t state = ncclSuccess;
      check_nccl(nccl()->ncclCommGetAsyncError(handle_, &state));
      check_nccl(state);
      if (state == ncclSuccess && fence.has_passed()) return;
      if (broken_.stop_requested()) fail(Code::aborted, "the group is broken");
      polls < 1000 ? std::this_thread::yield()
                   : std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  void close() {
    if (!handle_) return;
    const Context::Current current(context_);
    nccl()->ncclCommAbort(std::exchange(handle_, nullptr));
    cuda().cuStreamSynchronize(stream_.handle());
  }

  const int ranks_;
  Context& context_;
  Stream stream_;
  const std::stop_token broken_;
  ncclComm_t handle_ = nullptr;
};

}  // namespace

void substitute_calls(const NcclCalls& calls) { substitute = &calls; }

}  // namespace weft::gpu

namespace weft {

std::optional<int> nccl_gpu_of(const Tensor& tensor) {
  const gpu::GpuBuffer* buffer = gpu::GpuBuffer::of(tensor);
  if (!buffer || !gpu::nccl()) return std::nullopt;
  return buffer->gpu->context.ordinal;
}

Tensor new_communicator_id() {
  ncclUniqueId unique;
  gpu::check_nccl(gpu::nccl()->ncclGetUniqueId(&unique));
  Tensor id(u8, {communicator_id_bytes});
  std::memcpy(id.bytes().data(), &unique, sizeof unique);
  return id;
}

std::unique_ptr<Communicator> make_communicator(const Tensor& id, int rank, int ranks, int gpu,
                                                std::stop_token broken) {
  auto communicator = std::make_unique<gpu::NcclCommunicator>(ranks, gpu, std::move(broken));
  communicator->join(id, rank);
  return communicator;
}

}  // namespace weft
