#pragma once

#include "graph/op/inference.h"

namespace weft {

// A variable as the ops of one segment see it.
struct VariableValue {
  // Empty until the variable is initialised.
  Prim current;
  bool is_assigned = false;
};

struct LoweringInput {
  Prim prim;
  // Set in place of `prim` for a variable's handle.
  VariableValue* variable = nullptr;
};

// What `OpDef::lower` sees.
class Lowering : public Execution {
 public:
  Lowering(const Node& node, std::span<const TensorType> types, std::span<const Tensor> values,
           std::span<const LoweringInput> inputs, ProgramBuilder& program, Prim invocation)
      : Execution(node, types, values),
        inputs_(inputs),
        program_(program),
        invocation_(invocation) {}

  // For a variable, its value at this point of the step.
  Prim in(int input) const;
  // Inputs `first` up to but not including `last`.
  Prims ins(int first, int last) const;
  // Gives the variable whose handle is that input a new value, cast to the variable's dtype if it
  // was widened.
  void assign(int input, Prim value);

  ProgramBuilder& program() const { return program_; }
  Prim constant(const Tensor& value) const { return weft::constant(program_, value); }
  // A literal in the dtype and shape of an output.
  Prim full(Term value, int output = 0) const;

  // For an op that reads state and takes no handle, such as a random one: a u64 scalar that counts
  // the earlier runs of this node in this session.
  Prim invocation() const { return invocation_; }

 private:
  std::span<const LoweringInput> inputs_;
  ProgramBuilder& program_;
  Prim invocation_;
};

}  // namespace weft
