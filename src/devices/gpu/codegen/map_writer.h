#pragma once

// The parts of a Map's kernel that do not depend on how its table is shared among threads.

#include <functional>

#include "devices/gpu/codegen/writer.h"

namespace weft::gpu {

// A map, with memory that may be scratch.
struct MapJob {
  Map map;
  std::vector<View> operands;
  std::vector<View> results;
};

// How many neighbouring cells a thread takes at once, so as to move up to 16 bytes at a time.
int64_t vector_width(const Site& site, const MapJob& job);

// In the text, step 3 is `v3`, operand 3 is `x3` and result 3 is `y3`.
class MapWriter {
 public:
  // Declares the operands, the results, and `identity3` for a reduction at step 3.
  MapWriter(KernelWriter& kernel, const Site& site, const MapJob& job);

  int64_t width() const { return width_; }
  // How many reductions in a row lead to a step, itself included.
  int depth(int step) const { return depths_[step]; }
  // The steps that some result needs and that satisfy `wanted`, in order.
  std::vector<int> steps_where(
      const std::function<bool(const Map::Step&, int depth)>& wanted) const;

  // Computes the cells from the variable `cell` on, combines them into the variables of
  // `reductions`, and maybe stores the results that are cells. A reduction to columns has an array
  // of `width` variables.
  void write_cells(const std::vector<int>& reductions, bool stores);
  // Defines the variable of a step that is not a reduction, at the variable `position`.
  void write_step(int step, const std::string& position);

 private:
  std::vector<bool> needed_for(const std::vector<int>& targets, bool only_cells) const;
  bool is_immediate(int operand) const;
  void write_vector_load(int step);

  KernelWriter& kernel_;
  const Site& site_;
  const MapJob& job_;
  const std::vector<Map::Step>& steps_;
  std::vector<View> operands_;
  std::vector<bool> is_needed_;
  std::vector<int> depths_;
  int64_t width_;
};

}  // namespace weft::gpu
