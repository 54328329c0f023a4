#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

namespace weft {

// Counts bytes in use against a limit. Thread-safe.
class MemoryBudget : public std::enable_shared_from_this<MemoryBudget> {
 public:
  // While it lives, what its thread allocates counts against `budget`, which may be null.
  class Scope {
   public:
    explicit Scope(MemoryBudget* budget) : outer_(std::exchange(current_, budget)) {}
    Scope(const Scope&) = delete;
    ~Scope() { current_ = outer_; }

   private:
    MemoryBudget* outer_;
  };

  // `holder` names, in errors, what has this limit.
  MemoryBudget(std::size_t limit, const char* holder) : limit_(limit), holder_(holder) {}

 private:
  friend class MemoryCharge;
  void take(std::size_t bytes);

  static inline thread_local MemoryBudget* current_ = nullptr;
  const std::size_t limit_;
  const char* const holder_;
  std::atomic<std::size_t> used_ = 0;
};

// Holds bytes of the thread's budget and, if they are many, of the machine's memory: the kernel may
// promise more than it has, and then kill the process that touches it.
class MemoryCharge {
 public:
  // Throws RESOURCE_EXHAUSTED if either has no room.
  explicit MemoryCharge(std::size_t bytes);
  MemoryCharge(MemoryCharge&&) = default;
  ~MemoryCharge();

  // `memory`, which keeps the charge until it is freed.
  std::shared_ptr<void> tied_to(std::shared_ptr<void> memory) &&;

 private:
  explicit MemoryCharge(std::size_t bytes, std::nullptr_t) : bytes_(bytes) {}

  std::size_t bytes_;
  std::shared_ptr<MemoryBudget> session_, machine_;
};

// Memory that is kept only for speed. While this lives, any budget calls `release` before it
// refuses.
class SpareMemory {
 public:
  explicit SpareMemory(std::function<void()> release);
  SpareMemory(const SpareMemory&) = delete;
  ~SpareMemory();

  static void release_all();

 private:
  std::function<void()> release_;
};

// For memory that cannot keep a charge, such as the text of strings.
inline void require_room(std::size_t bytes) { const MemoryCharge charge(bytes); }

}  // namespace weft
