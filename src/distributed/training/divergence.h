#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "weft/session.h"

namespace weft {

// Finds variables that training has made NaN or infinite. Each is looked at where it lives.
class DivergenceCheck {
 public:
  // Adds its nodes to the graph.
  explicit DivergenceCheck(Graph graph);

  // Variables that start so, such as a mask of infinities, are meant to be.
  void excuse_initial_values(const Session& session) { excused_ = not_finite(session); }
  // Throws an error that names a variable and both steps.
  void require_finite(const Session& session, std::int64_t step, std::int64_t last_good) const;

 private:
  struct Probe {
    std::string variable;
    Value is_initialized;
    Value is_finite;
  };

  std::set<std::string> not_finite(Session session) const;

  std::vector<Probe> probes_;
  std::set<std::string> excused_;
};

}  // namespace weft
