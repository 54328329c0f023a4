#pragma once

#include <map>
#include <mutex>
#include <stop_token>

#include "distributed/step_exchange.h"
#include "graph/op/registry.h"
#include "runtime/environment/environment.h"
#include "runtime/plan/plan.h"

namespace weft {

// The op that takes the place of a shared variable's first assignment.
inline constexpr char initialize_op[] = "_InitializeVariable";

// What one task keeps for one client's session. Thread-safe.
class WorkerSession {
 public:
  // Sends to another task, or throws.
  using Post = std::function<void(const proto::OpenSession::Task& task, Message message)>;
  // Works out a request's reply, or throws. It may take long, so it gets a thread of its own.
  using Job = std::function<Message()>;

  // `task` has the task's devices and ops, and the folders that it allows.
  WorkerSession(proto::OpenSession request, const std::string& task_name, const Environment& task,
                std::shared_ptr<ResourceTable> resources, Post post);

  // Does what must happen in the order of the client's requests, and gives the rest.
  // The session must outlive the job.
  Job accept(Message request);
  void deliver(Message parcel);
  // Gives what to free.
  std::shared_ptr<const void> release(std::uint64_t graph);
  void abort(std::uint64_t step);
  void abort_all();

  const proto::OpenSession& description() const { return description_; }
  void add_to(proto::TaskStatus& status);

 private:
  struct StepState {
    StepState(int own_task, StepExchange::Post post) : exchange(own_task, std::move(post)) {}
    StepExchange exchange;
    std::stop_source stop;
    std::optional<WaitingSteps::Progress> progress;
  };

  // The caller holds the mutex.
  std::shared_ptr<StepState> step_numbered(std::uint64_t number);
  Job accept_step(Message request);
  Message register_graph(const Message& request);
  Message access_state(Message request);
  Message hold_steps(bool holds);
  Message run_counts(const proto::RunCounts& request);

  const proto::OpenSession description_;
  const int own_task_;
  const Post post_;
  Environment environment_;
  Registry registry_;

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<const Plan>> plans_;
  // Those that are running, and those whose parcels have come before the client's request.
  std::map<std::uint64_t, std::shared_ptr<StepState>> steps_;
  std::uint64_t last_step_ = 0;
};

}  // namespace weft
