#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "runtime/scans/scan_loop.h"

namespace weft {

// The nodes that take each value. A value that is wanted for itself has a null one.
using Users = absl::flat_hash_map<Output, std::vector<const Node*>>;

// The nodes that take the value or a copy of it, but for those that copy it.
std::vector<const Node*> users_through_identities(Output value, const Users& users);

// What a list holds, as follows from the nodes that made it.
struct ListContent {
  enum class Kind { empty, unset, rows, zeros, copies };

  Kind kind;
  DType dtype;
  // Of an empty one, the most that it may hold.
  Extent size;
  Output element_shape;
  // A stack of its elements or of some like them, or the one that they are all copies of.
  Output source;
  // If its elements count up, the first.
  Output counts_from;
};

// The lists in and around a segment's scans, and the values that stand for others.
class KnownLists {
 public:
  explicit KnownLists(const Function& outermost) : outermost_(outermost) {}

  // Null if it is not known.
  const ListContent* find(Output list) const;
  void add(Output list, const ListContent& content) { lists_[list] = content; }
  // False unless it makes a list without a loop, or asks for a known one's size or element shape.
  bool add(const Node& node);

  // For a value within a loop that is the same as one outside.
  void alias(Output inside, Output outside) { extents_[inside] = {outside}; }
  // For one that its scan hands on to those that follow.
  void publish(Output inside) { alias(inside, inside); }
  // The value as a scan can have it before it starts, if it can.
  std::optional<Extent> outside(Output value) const;
  // Whether it is a list's size or element shape, which only a scan's requirements can use.
  bool is_about_list(Output value) const;

 private:
  std::optional<Output> outside_tensor(Output value) const;

  const Function& outermost_;
  absl::flat_hash_map<Output, ListContent> lists_;
  absl::flat_hash_map<Output, Extent> extents_;
};

}  // namespace weft
