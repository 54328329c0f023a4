// The communicator's interface in a build without NCCL.

#include "core/text.h"
#include "devices/gpu/communicator.h"

namespace weft {
namespace {

constexpr const char* reason = "this weft was built without NCCL";

}  // namespace

std::optional<int> nccl_gpu_of(const Tensor&) { return std::nullopt; }

Tensor new_communicator_id() { fail(Code::unavailable, reason); }

std::unique_ptr<Communicator> make_communicator(const Tensor&, int, int, int, std::stop_token) {
  fail(Code::unavailable, reason);
}

}  // namespace weft
