#pragma once

#include "weft/session.h"

namespace weft::train {

// How many tasks the job has. Throws if there are none.
int task_count(const Target& target, const std::string& job);
std::string task_name(const std::string& job, int index);

// The servers' copy of a model's trainable variables, each cut into flat pieces. The cuts follow
// from the sizes alone, so what is saved of them suits any number of servers.
class Shards {
 public:
  // One of the model's variables, and its first value in the servers' graph.
  struct Original {
    std::string name;
    Value initial;
    Shape shape;
  };

  // With no servers, the pieces ask for no task.
  Shards(std::vector<Original> originals, int servers);

  const Variables& pieces() const { return pieces_; }
  // Zeros on each piece's task, with any leading sizes before the piece's own.
  Variables make_state(const std::string& name, const Dims& leading = {}) const;

  // Between a value for each variable and one for each piece, on the caller's device.
  Values cut(const Values& whole) const;
  Values join(const Values& parts) const;
  // The variables, put together.
  Values read() const { return join({pieces_.begin(), pieces_.end()}); }

  // `state` is other variables to include, which need not be in what is stored.
  NamedTensors load(const Session& session, const Variables& state) const;
  void store(const Session& session, const NamedTensors& weights, const Variables& state) const;

 private:
  std::vector<Original> originals_;
  // Of each original's pieces.
  std::vector<Dims> sizes_;
  Variables pieces_;
};

}  // namespace weft::train
