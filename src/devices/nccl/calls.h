#pragma once

// Every call that weft makes to NCCL, as a table that is filled at run time.

#include <nccl.h>

namespace weft::gpu {

// clang-format off
#define WEFT_NCCL_CALLS(X) \
  X(ncclGetErrorString) X(ncclGetUniqueId) X(ncclCommInitRankConfig) X(ncclCommGetAsyncError) \
  X(ncclCommAbort) X(ncclAllReduce) X(ncclAllGather) X(ncclBroadcast)
// clang-format on

struct NcclCalls {
#define WEFT_MEMBER(name) decltype(&::name) name = nullptr;
  WEFT_NCCL_CALLS(WEFT_MEMBER)
#undef WEFT_MEMBER
};

// For tests, before the first use. The table must last.
void substitute_calls(const NcclCalls& calls);

}  // namespace weft::gpu
