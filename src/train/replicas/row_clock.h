#pragma once

#include "weft/graph.h"

namespace weft::train {

// When each row of a table on a server last changed, so that a replica fetches only what it lacks.
class RowClock {
 public:
  // A time before all others.
  static constexpr std::int64_t never = -1;

  struct Changes {
    Value indices, rows;
    // What to ask with next.
    Value time;
  };

  explicit RowClock(const Variable& table);

  // To be run after the rows have changed.
  Effect stamp(const Value& indices) const;
  Effect stamp_all() const;
  Changes since(const Value& time) const;

 private:
  Variable table_, now_, changed_at_;
};

}  // namespace weft::train
