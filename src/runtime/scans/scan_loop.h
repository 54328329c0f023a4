#pragma once

#include <vector>

#include "graph/ir/node.h"

namespace weft {

// A number that is known once a step's sizes are: an integer, or how many rows a tensor has.
struct Extent {
  Output value;
  bool counts_rows = false;
};

// A loop that counts, reads the rows of tensors in order, and stacks rows up, as a recurrent layer
// and its gradient do. Its lists need never exist, and its body is one program whatever its length.
// A loop's output of a list stands for the stack of its rows.
struct ScanLoop {
  // It goes on until one of these has counted to its limit.
  struct Bound {
    Output start;
    int step;
    Extent limit;
  };
  // One whose last value is wanted.
  struct Counter {
    Output start;
    int step;
    Output last;
  };
  struct Invariant {
    Output inside, outside;
    // Null unless it is wanted.
    Output after;
  };
  struct State {
    Output inside, initial, next, after;
    // Whether it is the only element of a list, and so starts as the only row of `initial`.
    bool is_row = false;
  };
  struct Read {
    Output row, stack;
    // Then the stack only gives their shape.
    bool is_zeros = false;
  };
  struct Collected {
    // The last two have no stack, since every row is the same. A size follows from those of the
    // body's values, and a fixed row from its invariants.
    enum class Keeps { all, last, size, fixed };

    bool is_stacked() const { return keeps == Keeps::all || keeps == Keeps::last; }

    Output row, stack;
    Keeps keeps = Keeps::all;
  };
  // Where one of these does not hold, the loop is no scan for those sizes.
  struct Requirement {
    enum class Is { zero, one, last_position, length, at_least_length, no_limit_on_length };

    Extent extent;
    Is is;
  };
  // The rows of `stack` have the shape that `shape` holds, or that its own rows have.
  struct Fit {
    Output stack, shape;
    bool is_of_rows = false;
  };
  // A stack has this many rows.
  struct DeclaredSize {
    Output stack;
    std::int64_t rows;
  };

  const Node* loop;
  // Whether it goes from the last row to the first.
  bool is_backward = false;
  std::vector<Bound> bounds;
  std::vector<Counter> counters;
  std::vector<Invariant> invariants;
  std::vector<State> states;
  std::vector<Read> reads;
  std::vector<Collected> collected;
  std::vector<Requirement> requirements;
  std::vector<Fit> fits;
  std::vector<DeclaredSize> declared_sizes;
  // The TensorListStack and TensorListConcat nodes that give its stacks, with the one that each
  // gives.
  std::vector<std::pair<const Node*, Output>> stack_nodes, concat_nodes;
  // The body's nodes that compute, and those among them that give the same in every iteration.
  std::vector<const Node*> nodes, fixed;
  // Those among them that take many iterations' rows at once: before these run, and after.
  std::vector<const Node*> lifted, sunk;
};

}  // namespace weft
