#include "weft/supervisor.h"

#include <thread>
#include <utility>

#include "distributed/collectives/roster.h"
#include "distributed/training/divergence.h"
#include "formats/files.h"
#include "weft/parameter_servers.h"

namespace weft {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Preparer = std::function<TrainingStep(Session& session)>;

class Supervisor {
 public:
  Supervisor(const Graph& graph, SupervisorOptions options)
      : graph_(graph),
        options_(std::move(options)),
        whole_(options_.folder, options_.checkpoints),
        divergence_(graph) {
    if (!options_.sharded) return;
    sharded_.emplace(graph, options_.folder, options_.checkpoints);
    create_folder(options_.folder);
    options_.session.writable_folders.push_back(std::filesystem::absolute(options_.folder));
  }

  Session run(const Preparer& prepare) {
    for (bool is_first = true;; is_first = false) {
      try {
        if (!is_first && options_.group) options_.group->rejoin();
        return attempt(prepare);
      } catch (const Error& error) {
        if (!stuck_since_) stuck_since_ = Clock::now();
        if (!is_task_failure(error) || options_.folder.empty() ||
            (options_.stop.stop_requested() && !options_.group) ||
            Clock::now() - *stuck_since_ >= options_.patience)
          throw;
        if (options_.on_failure) options_.on_failure(error);
      }
      std::this_thread::sleep_for(200ms);
    }
  }

 private:
  Session attempt(const Preparer& prepare) {
    Session session(graph_, options_.session);
    const TrainingStep train = prepare(session);
    divergence_.excuse_initial_values(session);
    for (std::int64_t done = restore(session), last_good = done; done < options_.steps;) {
      try {
        train(done++);
      } catch (const Error& error) {
        // Another rank may have seen it first, and will not come back.
        if (options_.group && is_task_failure(error))
          divergence_.require_finite(session, done - 1, last_good);
        throw;
      }
      const bool stops = should_stop(done);
      if (done % options_.save_every == 0 || done == options_.steps || stops) {
        // Every rank checks, so that none waits for another that has given up.
        divergence_.require_finite(session, done, std::exchange(last_good, done));
        if (saves()) save(session, done);
      }
      if (stops) break;
      if (done <= furthest_) continue;
      furthest_ = done;
      stuck_since_.reset();
    }
    return session;
  }

  bool saves() const {
    return !options_.folder.empty() && (!options_.group || options_.group->rank() == 0);
  }

  bool should_stop(std::int64_t done) const {
    constexpr int steps_between_votes = 16;
    if (!options_.group || options_.group->size() == 1) return options_.stop.stop_requested();
    return options_.stop.stop_possible() && done % steps_between_votes == 0 &&
           options_.group->broadcast(Tensor::scalar(int{options_.stop.stop_requested()}))
               .item<int>();
  }

  void save(const Session& session, std::int64_t step) const {
    sharded_ ? sharded_->save(session, step) : whole_.save(session, step);
  }

  std::int64_t restore(const Session& session) const {
    std::optional<std::int64_t> step;
    if (saves()) {
      step = sharded_ ? sharded_->restore_latest(session) : whole_.restore_latest(session);
      // Shared state outlives a session, so even the start must be something to go back to.
      if (!step) save(session, 0);
    }
    if (!options_.group) return step.value_or(0);
    options_.group->broadcast_variables(session);
    return options_.group->broadcast(Tensor::scalar(step.value_or(0))).item<std::int64_t>();
  }

  const Graph graph_;
  SupervisorOptions options_;
  const Checkpoints whole_;
  DivergenceCheck divergence_;
  std::optional<ShardedCheckpoints> sharded_;
  std::int64_t furthest_ = 0;
  std::optional<Clock::time_point> stuck_since_;
};

}  // namespace

Session train_supervised(const Graph& graph, SupervisorOptions options, const Preparer& prepare) {
  require(!options.sharded || !options.folder.empty(), "sharded checkpoints need a folder");
  require(options.save_every > 0, "save_every must be positive, got ", options.save_every);
  require(!options.sharded || !options.group,
          "the ranks of a group each hold every variable, so "
          "their checkpoints cannot be sharded");
  return Supervisor(graph, std::move(options)).run(prepare);
}

}  // namespace weft
