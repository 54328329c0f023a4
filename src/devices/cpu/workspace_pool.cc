#include "devices/cpu/workspace_pool.h"

#include <algorithm>

#include "core/huge_pages.h"
#include "weft/error.h"

namespace weft::cpu {
namespace {

// So little is not worth a look at the clock.
constexpr std::size_t small_bytes = 1 << 20;

}  // namespace

WorkspacePool::Lease::Lease(WorkspacePool& pool, std::size_t bytes) : pool_(pool) {
  if (bytes == 0) return;
  {
    const std::lock_guard lock(pool.mutex_);
    if (!pool.idle_.empty()) {
      workspace_ = std::move(pool.idle_.back());
      pool.idle_.pop_back();
    }
  }
  if (workspace_.bytes < bytes) {
    // Growing by half again keeps a run of ever larger shapes from faulting it all in each time.
    const std::size_t grown = std::max(bytes, workspace_.bytes + workspace_.bytes / 2);
    workspace_ = {};
    try {
      workspace_ = {allocate_lasting_bytes(grown), grown};
    } catch (const Error&) {
      workspace_ = {allocate_lasting_bytes(bytes), bytes};
    }
  }
  workspace_.used = std::max(workspace_.used, bytes);
}

WorkspacePool::Lease::~Lease() {
  if (!workspace_.memory) return;
  const std::lock_guard lock(pool_.mutex_);
  pool_.idle_.push_back(std::move(workspace_));
  if (std::ranges::max_element(pool_.idle_, {}, &Workspace::bytes)->bytes > small_bytes)
    pool_.trim();
}

void WorkspacePool::trim() {
  const Clock::time_point now = Clock::now();
  if (now - trimmed_ < std::chrono::seconds(1)) return;
  trimmed_ = now;
  std::erase_if(idle_, [](const Workspace& one) { return one.bytes > 2 * one.used + small_bytes; });
  for (Workspace& workspace : idle_) workspace.used = 0;
}

}  // namespace weft::cpu
