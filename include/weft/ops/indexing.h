#pragma once

// NumPy's indexing, for reading and for writing.

#include <optional>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

// An integer literal or a Value, or nothing.
struct Position {
  Position() = default;
  template <class T>
  Position(T index) requires(std::is_integral_v<T> && !std::is_same_v<T, bool>)
      : literal(static_cast<std::int64_t>(index)) {}
  template <class T>
  Position(const T& index) requires std::is_convertible_v<T, Value> : value(index) {}

  std::optional<std::int64_t> literal;
  Value value;
};

// Python's `start:stop:step`: `Slice{}` is `:`, `Slice{1}` is `1:`, `Slice{.stop = -1}` is `:-1`.
// Negative bounds count from the end, and those beyond an end stop there.
struct Slice {
  Position start = {};
  Position stop = {};
  std::int64_t step = 1;
};

enum class SubscriptMark { ellipsis, new_axis };
// Python's `...` and `None`.
inline constexpr SubscriptMark ellipsis = SubscriptMark::ellipsis;
inline constexpr SubscriptMark new_axis = SubscriptMark::new_axis;

// What stands in the brackets of `x[0]` or `x[{Slice{}, -1, new_axis}]`: integers, Slices, marks,
// tensors of indices and masks of bools. An index out of range is an error.
class Subscript {
 public:
  struct Entry {
    template <class T>
    Entry(const T& position) requires std::is_convertible_v<T, Position> : index(position) {}
    Entry(Slice range) : slice(std::move(range)) {}
    Entry(SubscriptMark which) : mark(which) {}

    // Just one of them is set.
    std::optional<Position> index;
    std::optional<Slice> slice;
    std::optional<SubscriptMark> mark;
  };

  template <class T>
  Subscript(const T& entry, Location where = here()) requires std::is_convertible_v<T, Entry>
      : entries_{Entry(entry)}, where_(where) {}
  Subscript(std::initializer_list<Entry> entries, Location where = here())
      : entries_(entries), where_(where) {}
  explicit Subscript(std::vector<Entry> entries, Location where = here())
      : entries_(std::move(entries)), where_(where) {}

  const std::vector<Entry>& entries() const { return entries_; }
  Location where() const { return where_; }

 private:
  std::vector<Entry> entries_;
  Location where_;
};

// What `x` would be after `x[at] = updates`, which broadcast. Of repeated indices, the last counts.
Value scatter(const Value& x, const Subscript& at, const Operand& updates);
// These combine the updates with what is there, once for each time that an index occurs.
Value scatter_add(const Value& x, const Subscript& at, const Operand& updates);
Value scatter_max(const Value& x, const Subscript& at, const Operand& updates);
Value scatter_min(const Value& x, const Subscript& at, const Operand& updates);

// Like `gather`, but negative indices count from the end.
Value take(const Value& x, const Value& indices, int axis, Location where = here());

// In these, `indices` has the rank of `x`, and gives positions along `axis`, as `argsort` does.
// The other axes broadcast.
Value take_along_axis(const Value& x, const Value& indices, int axis, Location where = here());
Value put_along_axis(const Value& x, const Value& indices, const Operand& updates, int axis,
                     Location where = here());
Value add_along_axis(const Value& x, const Value& indices, const Operand& updates, int axis,
                     Location where = here());

}  // namespace weft
#pragma GCC visibility pop
