#pragma once

#include <stop_token>

#include "core/tensors.h"
#include "graph/op/inference.h"

namespace weft {

class FileAccess;
class ResourceTable;

// What a session lends to its host ops.
struct HostServices {
  ResourceTable& resources;
  const FileAccess& files;
  // Asked to stop when the step fails, is cancelled or runs out of time.
  const std::stop_token& stop;
  int threads = 1;
};

// What `OpDef::host` and `OpDef::start` see. It lasts only until they return.
// Every input's value is known. For a `variable` input, `in` gives the handle.
class HostCall : public Execution {
 public:
  HostCall(const Node& node, std::span<const TensorType> types, std::span<Tensor> inputs,
           const HostServices& services)
      : Execution(node, types, inputs), inputs_(inputs), services_(services) {}

  // Others may share an input's elements, and a caller's memory lasts only for the step. So pass
  // `take` through `unshared` before changing a tensor in place, or keeping it in a resource.
  const Tensor& in(int input) const { return inputs_[input]; }
  Tensor take(int input) { return std::move(inputs_[input]); }
  // Inputs `first` up to but not including `last`.
  Tensors ins(int first, int last) const { return {inputs_.data() + first, inputs_.data() + last}; }
  // Zeros in the dtype and shape that the shape rule gave an output.
  Tensor output(int index = 0) const { return {out_dtype(index), out_shape(index)}; }

  ResourceTable& resources() const { return services_.resources; }
  const FileAccess& files() const { return services_.files; }
  const std::stop_token& stop() const { return services_.stop; }
  // How many may share its work.
  int threads() const { return services_.threads; }

 private:
  std::span<Tensor> inputs_;
  const HostServices& services_;
};

}  // namespace weft
