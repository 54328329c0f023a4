#pragma once

#include <atomic>

#include "devices/gpu/context.h"

namespace weft::gpu {

// A point in a stream's work. Thread-safe. A default one has passed already.
class Fence {
 public:
  Fence() = default;

  bool has_passed() const;
  // Throws if the GPU has failed.
  void wait() const;

 private:
  friend class Stream;
  struct Event {
    explicit Event(const Context& event_context);
    Event(const Event&) = delete;
    ~Event();

    const Context& context;
    CUevent handle = nullptr;
    std::atomic<bool> has_passed = false;
  };

  std::shared_ptr<Event> event_;
};

// A queue of work that runs in order, and in any order with other streams. Its context must be
// current for `follow` and `mark`.
class Stream {
 public:
  explicit Stream(const Context& context);
  Stream(const Stream&) = delete;
  ~Stream();

  CUstream handle() const { return handle_; }
  // Later work starts after the fence, which may be another GPU's.
  void follow(const Fence& fence);
  // The end of the work so far.
  Fence mark();

 private:
  const Context& context_;
  CUstream handle_ = nullptr;
};

}  // namespace weft::gpu
