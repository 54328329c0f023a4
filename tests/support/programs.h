#pragma once

// Programs of primitives, built and run without a graph.

#include <functional>

#include "devices/cpu/cpu_device.h"
#include "program/build/builder.h"
#include "program/passes/passes.h"

namespace weft::test {

// `build` takes a Prim like each of `inputs`, and gives the outputs.
struct Sketch {
  Sketch(const Tensors& inputs, const std::function<Prims(const Prims&)>& build)
      : arguments(inputs) {
    ProgramBuilder builder(*device, strings);
    Prims prims;
    for (const Tensor& input : inputs)
      prims.push_back(builder.add_input(input.dtype(), input.shape()));
    for (const Prim output : build(prims)) {
      builder.add_output(output);
      arguments.emplace_back(output.dtype(), output.shape());
    }
    program = std::move(builder).unplanned();
  }

  // The last output.
  Tensor run() {
    plan_memory(program);
    device->compile(program)->enqueue(arguments);
    return arguments.back();
  }

  std::unique_ptr<Device> device = make_cpu_device(2);
  StringIds strings;
  Program program;
  Tensors arguments;
};

}  // namespace weft::test
