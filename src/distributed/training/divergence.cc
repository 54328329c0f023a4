#include "distributed/training/divergence.h"

#include "core/dtypes.h"
#include "core/text.h"
#include "graph/build/builder.h"
#include "weft/weft.h"

namespace weft {

DivergenceCheck::DivergenceCheck(Graph graph) {
  const auto scope = graph.scope("divergence_check");
  for (const Variable& variable : graph.variables()) {
    if (!is_float(variable.dtype())) continue;
    const auto on = graph.device(GraphAccess::output(variable.handle()).node->device);
    const Value are_finite = apply("IsFinite", {reshape(variable.read(), {-1})})[0];
    probes_.push_back({variable.name(), apply("VarIsInitializedOp", {variable.handle()})[0],
                       apply("All", {are_finite, graph.constant(Tensor::scalar(0))})[0]});
  }
}

std::set<std::string> DivergenceCheck::not_finite(Session session) const {
  if (probes_.empty()) return {};
  Values questions;
  for (const Probe& probe : probes_) questions.push_back(probe.is_initialized);
  const Tensors has_value = session.run({.fetches = questions});
  questions.clear();
  for (std::size_t i = 0; i < probes_.size(); ++i)
    questions.push_back(has_value[i].item<bool>() ? probes_[i].is_finite
                                                  : probes_[i].is_initialized);
  const Tensors is_finite = session.run({.fetches = questions});
  std::set<std::string> names;
  for (std::size_t i = 0; i < probes_.size(); ++i) {
    if (has_value[i].item<bool>() && !is_finite[i].item<bool>()) names.insert(probes_[i].variable);
  }
  return names;
}

void DivergenceCheck::require_finite(const Session& session, std::int64_t step,
                                     std::int64_t last_good) const {
  for (const std::string& name : not_finite(session)) {
    require(excused_.contains(name), "training diverged: the variable ", quote(name),
            " has a NaN or an infinity after step ", step, "; nothing was saved since step ",
            last_good);
  }
}

}  // namespace weft
