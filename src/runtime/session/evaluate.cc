#include "weft/inspect.h"

namespace weft {

Tensor evaluate(const Value& value, const FedTensors& feeds) {
  return evaluate(Values{value}, feeds)[0];
}

Tensors evaluate(const Values& values, const FedTensors& feeds) {
  return values.empty() ? Tensors() : evaluate(Session(values[0].graph()), values, feeds);
}

Tensor evaluate(Session session, const Value& value, const FedTensors& feeds) {
  return evaluate(std::move(session), Values{value}, feeds)[0];
}

Tensors evaluate(Session session, const Values& values, const FedTensors& feeds) {
  return session.run({.feeds = feeds, .fetches = values});
}

}  // namespace weft
