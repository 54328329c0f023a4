#pragma once

#include "program/ir/program.h"
#include "weft/plugin.h"

namespace weft::plugin {

// An instruction as a plug-in sees it. It points into itself, and to the program's constants.
class Description {
 public:
  Description(const Program& program, const Instruction& instruction);
  Description(const Description&) = delete;

  // Null for a primitive that plug-ins are not offered.
  const WeftInstruction* get() const { return described_.primitive ? &described_ : nullptr; }

  const Instruction original;
  // The operands and then the results. A launch says where their memory is.
  std::vector<WeftView> views;

 private:
  void describe(const Map& map);
  void describe(const Window& window);

  std::vector<const WeftView*> view_pointers_;
  std::vector<WeftStep> steps_;
  std::vector<const WeftStep*> step_pointers_;
  WeftWindow window_{};
  WeftInstruction described_{};
};

}  // namespace weft::plugin
