#pragma once

#include "core/device_buffer.h"
#include "devices/gpu/memory_pool.h"
#include "devices/gpu/staging.h"

namespace weft::gpu {

class Gpu;

struct GpuBuffer final : DeviceBuffer {
  // From the pool.
  GpuBuffer(std::shared_ptr<Gpu> home, std::size_t bytes, MemoryPool::User user);
  // Someone else's.
  GpuBuffer(std::shared_ptr<Gpu> home, CUdeviceptr address, std::shared_ptr<void> memory_owner);
  GpuBuffer(const GpuBuffer&) = delete;
  ~GpuBuffer() override;

  // Null for a tensor that is on no GPU.
  static GpuBuffer* of(const Tensor& tensor);

  void read(std::span<std::byte> to) const override;
  CUdeviceptr address() const { return block.address; }

  const std::shared_ptr<Gpu> gpu;
  // Of no bytes if it is someone else's.
  const MemoryPool::Block block;
  const std::shared_ptr<void> owner;
  // The end of the work that writes it.
  Fence ready;
  // A copy in the host's memory that the same work writes, if any. Once another program can change
  // the elements, it says nothing.
  std::shared_ptr<const std::byte> mirror;
  mutable std::atomic<bool> is_exported = false;
};

// One session's streams and memory on one GPU. Thread-safe.
//
// Everything takes effect in the compute stream's order. Uploads have their own stream, so that
// they overlap earlier kernels, and the compute stream follows each at once. A download waits only
// for the work that wrote what it reads, and has a third.
class Gpu : public std::enable_shared_from_this<Gpu> {
 public:
  // The sole right to add work. The buffers that the work uses must outlive it.
  class Turn {
   public:
    explicit Turn(Gpu& gpu) : gpu_(gpu), lock_(gpu.mutex_), current_(gpu.context) {}
    ~Turn();

    Stream& compute() const { return gpu_.compute_; }
    // Memory that lasts for the turn. There is only one such block.
    CUdeviceptr arena(std::size_t bytes);
    // Gives the end of the turn's work.
    Fence finish();

   private:
    Gpu& gpu_;
    std::lock_guard<std::mutex> lock_;
    Context::Current current_;
    std::optional<MemoryPool::Block> arena_;
    bool is_finished_ = false;
  };

  Gpu(int ordinal, std::size_t memory_limit, int threads);

  std::shared_ptr<GpuBuffer> allocate(std::size_t bytes,
                                      MemoryPool::User user = MemoryPool::User::compute);
  // Of a tensor with elements, from the host or any GPU.
  std::shared_ptr<GpuBuffer> copy(const Tensor& tensor);
  void download(CUdeviceptr from, const Fence& ready, std::span<std::byte> to);
  // The end of the compute stream's work.
  Fence last_work() const;
  // From now on, what is not in use goes back to the driver.
  void close();

  Context& context;
  MemoryPool pool, inboxes, outboxes;

 private:
  std::shared_ptr<GpuBuffer> upload(std::span<const std::byte> from);
  std::shared_ptr<GpuBuffer> copy(const GpuBuffer& from, std::size_t bytes);

  // Declared before the streams, which must finish first.
  Staging upload_staging_, download_staging_;
  Stream compute_, uploads_, downloads_;
  // The second guards the downloads, and the first all else.
  std::mutex mutex_, download_mutex_;
  mutable std::mutex fence_mutex_;
  Fence last_work_;
  std::vector<const Context*> peers_;
};

}  // namespace weft::gpu
