#include "devices/gpu/gpu.h"

#include <algorithm>
#include <cstring>

namespace weft::gpu {
namespace {

// A result that is kept holds its outbox. Past this, small results are downloaded like large ones.
constexpr std::size_t max_outboxes_bytes = 256 << 10;

}  // namespace

GpuBuffer::GpuBuffer(std::shared_ptr<Gpu> home, std::size_t bytes, MemoryPool::User user)
    : gpu(std::move(home)), block(gpu->pool.take(bytes, user)) {}

GpuBuffer::GpuBuffer(std::shared_ptr<Gpu> home, CUdeviceptr address,
                     std::shared_ptr<void> memory_owner)
    : gpu(std::move(home)), block{address}, owner(std::move(memory_owner)) {}

GpuBuffer::~GpuBuffer() {
  if (block.bytes > 0) gpu->pool.give_back(block, gpu->last_work());
}

GpuBuffer* GpuBuffer::of(const Tensor& tensor) {
  return dynamic_cast<GpuBuffer*>(device_buffer(tensor));
}

void GpuBuffer::read(std::span<std::byte> to) const {
  if (!mirror || is_exported) return gpu->download(address(), ready, to);
  ready.wait();
  std::memcpy(to.data(), mirror.get(), to.size());
}

// After a failure, the pool must still learn of the work that was added.
Gpu::Turn::~Turn() {
  try {
    if (!is_finished_) finish();
  } catch (const Error&) {  // The first failure is on its way to the caller.
  }
  if (arena_) gpu_.pool.give_back(*arena_, gpu_.last_work());
}

CUdeviceptr Gpu::Turn::arena(std::size_t bytes) {
  return arena_.emplace(gpu_.pool.take(bytes, MemoryPool::User::arena)).address;
}

Fence Gpu::Turn::finish() {
  is_finished_ = true;
  Fence end = compute().mark();
  const std::lock_guard lock(gpu_.fence_mutex_);
  return gpu_.last_work_ = std::move(end);
}

Gpu::Gpu(int ordinal, std::size_t memory_limit, int threads)
    : context(Context::of(ordinal)),
      pool(context, MemoryPool::Kind::device, memory_limit),
      inboxes(context, MemoryPool::Kind::pinned, 0),
      outboxes(context, MemoryPool::Kind::pinned, max_outboxes_bytes),
      upload_staging_(context, threads),
      download_staging_(context, threads),
      compute_(context),
      uploads_(context),
      downloads_(context) {}

Fence Gpu::last_work() const {
  const std::lock_guard lock(fence_mutex_);
  return last_work_;
}

void Gpu::close() {
  for (MemoryPool* memory : {&pool, &inboxes, &outboxes}) memory->close();
}

std::shared_ptr<GpuBuffer> Gpu::allocate(std::size_t bytes, MemoryPool::User user) {
  return std::make_shared<GpuBuffer>(shared_from_this(), bytes, user);
}

std::shared_ptr<GpuBuffer> Gpu::copy(const Tensor& tensor) {
  const GpuBuffer* source = GpuBuffer::of(tensor);
  return source ? copy(*source, tensor.count() * size_of(tensor.dtype())) : upload(tensor.bytes());
}

std::shared_ptr<GpuBuffer> Gpu::upload(std::span<const std::byte> from) {
  const std::shared_ptr<GpuBuffer> to = allocate(from.size(), MemoryPool::User::copy);
  Turn turn(*this);
  uploads_.follow(to->block.last_use);
  try {
    to->ready = upload_staging_.upload(from, to->address(), uploads_);
  } catch (const Error&) {
    cuda().cuStreamSynchronize(uploads_.handle());
    throw;
  }
  compute_.follow(to->ready);
  return to;
}

std::shared_ptr<GpuBuffer> Gpu::copy(const GpuBuffer& from, std::size_t bytes) {
  const Context& source = from.gpu->context;
  const bool is_peer = &source != &context;
  const std::shared_ptr<GpuBuffer> to =
      allocate(bytes, is_peer ? MemoryPool::User::copy : MemoryPool::User::compute);
  if (Turn turn(*this); is_peer) {
    if (std::ranges::count(peers_, &source) == 0) {
      peers_.push_back(&source);
      // If it fails, the driver copies through the host.
      cuda().cuCtxEnablePeerAccess(source.handle, 0);
    }
    uploads_.follow(to->block.last_use);
    uploads_.follow(from.ready);
    WEFT_CUDA(cuMemcpyPeerAsync, to->address(), context.handle, from.address(), source.handle,
              bytes, uploads_.handle());
    to->ready = uploads_.mark();
    compute_.follow(to->ready);
  } else {
    compute_.follow(from.ready);
    WEFT_CUDA(cuMemcpyDtoDAsync, to->address(), from.address(), bytes, compute_.handle());
    to->ready = turn.finish();
  }
  // Its own GPU must not overwrite or reuse the source before it has been read.
  if (from.gpu.get() != this) Turn(*from.gpu).compute().follow(to->ready);
  return to;
}

void Gpu::download(CUdeviceptr from, const Fence& ready, std::span<std::byte> to) {
  // Waiting here keeps a late tensor from holding up other threads' downloads.
  ready.wait();
  const std::lock_guard lock(download_mutex_);
  const Context::Current current(context);
  download_staging_.download(from, to, downloads_);
}

}  // namespace weft::gpu
