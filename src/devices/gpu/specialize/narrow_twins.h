#pragma once

#include <functional>
#include <map>
#include <optional>

#include "program/ir/program.h"

namespace weft::gpu {

// Rebuilds a program, instruction by instruction. A buffer of f32 or i64 may gain a twin: the same
// elements in a narrower dtype. Maps and copies read a twin that is exact, so that the wide buffer
// is often never written.
class NarrowTwins {
 public:
  // The program's instructions must have been taken out.
  explicit NarrowTwins(Program& program) : program_(program) {}

  void add(Instruction instruction);
  // Adds the map that widens a whole narrow buffer, and so makes that the other's twin.
  void add_widening(const View& narrow, const View& wide, int origin);
  View temporary(DType dtype, const Dims& dims);

  bool is_written_by_map(const View& view) const { return maps_.contains(view.buffer); }
  // The narrowest that is known to hold the view's numbers.
  DType exact_type(const View& view) const;
  // The view in that dtype or in one that rounds. It stays dense unless `any_strides`.
  View converted(const View& view, DType dtype, bool any_strides, int origin);

 private:
  using Key = std::pair<int, DType>;
  struct Exact {
    View twin;
    // What the twin is a dense copy of, if it is.
    std::optional<View> source;
  };

  View through_twin(const View& view) const;
  void read_twins(Instruction& instruction, Map& map) const;
  void note_widenings(Instruction& instruction, Map& map);
  void copy_twins(const Instruction& copy);
  void add_copy(Instruction copy, const View& twin, const std::function<View(const View&)>& source);
  View rounded(const View& view, DType dtype, int origin);

  Program& program_;
  // By the wide buffer and its dtype.
  std::map<Key, Exact> exact_;
  // By the wide buffer and the narrow dtype.
  std::map<Key, View> rounded_;
  // By buffer, the position of the map or the copy that writes it.
  std::map<int, std::size_t> maps_, copies_;
};

}  // namespace weft::gpu
