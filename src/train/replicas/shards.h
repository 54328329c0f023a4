#pragma once

#include "train/optimizers/gradient_sum.h"
#include "train/replicas/row_clock.h"
#include "weft/optimizers.h"
#include "weft/session.h"

namespace weft::train {

// How many tasks the job has. Throws if there are none.
int task_count(const Target& target, const std::string& job);
std::string task_name(const std::string& job, int index);

// The servers' copy of a model's trainable variables, each cut into flat pieces. The cuts follow
// from the sizes alone, so what is saved of them suits any number of servers. For an optimiser
// that needs whole variables, each is one piece, with the model's name and shape.
class Shards {
 public:
  // One of the model's variables, and its first value in the servers' graph.
  struct Original {
    std::string name;
    Value initial;
    Shape shape;
    // Whether its gradient is rows.
    bool has_rows = false;
  };

  // With no servers, the pieces ask for no task. `optimizer` may be null.
  Shards(std::vector<Original> originals, int servers, const Optimizer* optimizer);

  const Variables& pieces() const { return pieces_; }
  // Only a lazy optimiser's table has one. It is whole, and only its rows travel, either way.
  const std::optional<RowClock>& clock(std::size_t piece) const { return clocks_[piece]; }

  // The optimiser's update, by a gradient for each piece.
  Effect update(Optimizer& optimizer, const Values& gradients) const;

  // Between a value for each variable and one for each piece, on the caller's device.
  Values cut(const Values& whole) const;
  Values join(const Values& parts) const;
  // The variables, put together.
  Values read() const { return join({pieces_.begin(), pieces_.end()}); }

  // `state` is other variables to include, which need not be in what is stored.
  NamedTensors load(const Session& session, const Variables& state) const;
  void store(Session session, const NamedTensors& weights, const Variables& state) const;

 private:
  std::vector<Original> originals_;
  // Of each original's pieces.
  std::vector<Dims> sizes_;
  bool are_whole_;
  Variables pieces_;
  std::vector<std::optional<RowClock>> clocks_;
  Effects stamps_of_all_rows_;
};

}  // namespace weft::train
