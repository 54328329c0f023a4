#pragma once

// The parts of a Map's kernel that do not depend on how its table is shared among threads.

#include <functional>

#include "devices/gpu/codegen/writer.h"

namespace weft::gpu {

// A map, with memory that may be scratch.
struct MapJob {
  Map map;
  std::vector<View> operands;
  // Those of cells may have any strides.
  std::vector<View> results;
  // For an epilogue: the first operands are not in memory but in the array `given` of packs, which
  // can be as wide as `max_width`.
  int given = 0;
  std::optional<int64_t> max_width;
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

  // How many turns' loads, up to `wanted`, a thread has registers for.
  int64_t turns_to_hold(int64_t wanted) const;

  // A thread takes a few cells on each of its turns. The text `place` declares the first of them,
  // `cell`, given the number `turn`, or else continues the loop.
  struct Turns {
    int64_t count = 1;
    std::string place;
  };
  // Reads the operands of all the turns, so that the loads overlap. A result may take an operand's
  // place, so every load comes before every store anyway.
  void write_loads(const Turns& turns);
  // Computes the cells from those, combines them into the totals of `reductions`, and maybe
  // stores the results that are cells. `totals3` is an array of one, or for columns of `width`.
  void write_cells(const Turns& turns, const std::vector<int>& reductions = {}, bool stores = true);
  // Defines the variable of a step that is not a reduction, at the variable `position`.
  void write_step(int step, const std::string& position);

 private:
  std::vector<bool> needed_for(const std::vector<int>& targets, bool only_cells) const;
  bool is_immediate(int operand) const;
  std::vector<int> loads_of_cells() const;
  void open_loop(const Turns& turns);
  void write_load(int step);
  std::string offset_of_cell(const View& result);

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
