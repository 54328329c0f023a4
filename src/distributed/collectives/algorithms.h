#pragma once

#include <memory>

#include "distributed/collectives/mesh.h"
#include "network/network.h"

namespace weft {

// Collectives on tensors that are known to be alike on all ranks, and not empty. They wait, and
// throw once the mesh is broken. Several with different tags may run at once.
class Algorithms {
 public:
  virtual ~Algorithms() = default;

  // `x` is f32, f64, i32 or i64, and may be `sum` itself.
  virtual void all_reduce(const Tensor& x, const Tensor& sum, std::uint32_t tag) = 0;
  // `all` has a row for each rank, and this rank's is filled.
  virtual void all_gather(const Tensor& all, std::uint32_t tag) = 0;
  virtual void broadcast(const Tensor& x, int root, std::uint32_t tag) = 0;
};

// Over the mesh itself.
std::unique_ptr<Algorithms> make_ring_algorithms(Mesh& mesh);
// Over Gloo's own plaintext connections, whose addresses go over the mesh.
std::unique_ptr<Algorithms> make_gloo_algorithms(Mesh& mesh, std::chrono::milliseconds timeout);

Adder adder_for(DType dtype);

}  // namespace weft
