// The client's side of a session on a cluster. It computes nothing itself.

#include <algorithm>
#include <atomic>
#include <random>

#include "core/device_buffer.h"
#include "core/dtypes.h"
#include "distributed/replies.h"
#include "distributed/step_profile.h"
#include "distributed/step_stages.h"
#include "distributed/subgraph.h"
#include "distributed/task_partition.h"
#include "distributed/worker_session.h"
#include "graph/op/blame.h"
#include "graph/op/state_use.h"
#include "runtime/environment/remote.h"

namespace weft {
namespace {

using Clock = std::chrono::steady_clock;
using Requests = std::map<int, Message>;

proto::OpenSession describe(const SessionOptions& options, const Tasks& tasks) {
  proto::OpenSession session;
  std::random_device random;
  session.set_session(std::uint64_t{random()} << 32 | random());
  for (const Tasks::Task& task : tasks.all()) {
    proto::OpenSession::Task& entry = *session.add_tasks();
    entry.set_name(task.name);
    entry.set_address(task.address);
  }
  session.set_state(options.target->state);
  for (const auto& folder : options.readable_folders)
    session.add_readable_folders(std::filesystem::absolute(folder / ".").native());
  for (const auto& folder : options.writable_folders)
    session.add_writable_folders(std::filesystem::absolute(folder / ".").native());
  session.set_optimize(options.optimize);
  session.set_check_numerics(options.check_numerics);
  return session;
}

Message replacing(const Master::RunCounts& counts) {
  Message request;
  proto::RunCounts& written = *request.envelope.mutable_run_counts();
  written.set_replace(true);
  for (const auto& [node, count] : counts) {
    written.add_nodes(node);
    written.add_counts(count);
  }
  return request;
}

Message accessing(std::span<const Node* const> resources) {
  Function function;
  for (const Node* node : resources) {
    function.add({.name = node->name,
                  .op_name = node->op_name,
                  .attrs = node->attrs,
                  .outputs = node->outputs});
  }
  Message request;
  write_subgraphs(function, *request.envelope.mutable_access_state()->mutable_resources(),
                  request.tensors);
  return request;
}

void refuse_handles(const Function& step) {
  const auto refuse = [](const Output& value) {
    if (!is_handle(value.type().dtype)) return;
    throw blame(*value.node,
                Error(Code::unimplemented,
                      cat("a ", value.type().dtype, " cannot be fed or fetched on a cluster")));
  };
  for (Node* parameter : step.parameters) refuse({parameter, 0});
  std::ranges::for_each(step.results, refuse);
}

class ClusterMaster final : public Master {
 public:
  ClusterMaster(const SessionOptions& options, const Registry& registry)
      : registry_(registry),
        timeout_(options.target->failure_timeout),
        tasks_(options.target->cluster, options.target->default_task),
        placer_(tasks_, options.scatter_seed),
        description_(describe(options, tasks_)),
        slots_(tasks_.count()),
        transport_({"a client", options.target->credentials, timeout_}) {}

  Runner prepare(const Function& step, bool initializes) override {
    refuse_handles(step);
    const TaskPlacement placement = placer_.place(step);
    const auto prepared = std::make_shared<Prepared>(++last_graph_, step.results.size());
    prepared->may_wait = !initializes && StepGate::kind_of(step) == StepGate::Kind::may_wait;
    for (const auto& [node, task] : placement) {
      if (node->where.file) prepared->lines[node->name] = node->where;
    }
    Requests requests;
    for (auto& [task, graph] : partition_by_task(step, placement, registry_)) {
      if (initializes && !description_.state().empty()) spare_shared_value(step, *graph.function);
      proto::RegisterGraph& request = *requests[task].envelope.mutable_register_graph();
      request.set_graph(prepared->number);
      write_subgraphs(*graph.function, request, requests[task].tensors);
      prepared->parts.push_back({task, &connection(task), graph.feeds, graph.fetches,
                                 std::ranges::any_of(graph.function->nodes, uses_variables)});
    }
    try {
      call(std::move(requests));
    } catch (const Error& error) {
      throw prepared->located(error);
    }
    return [this, prepared](Tensors feeds, const RunOptions& options) {
      return run(*prepared, std::move(feeds), options);
    };
  }

  Tensors read(std::span<const Node* const> resources) override {
    std::map<int, std::vector<const Node*>> by_task;
    for (const Node* node : resources) by_task[placer_.home_of(*node)].push_back(node);
    Requests requests;
    for (const auto& [task, nodes] : by_task) requests[task] = accessing(nodes);
    const std::shared_ptr<Replies> replies = call(std::move(requests));
    std::map<int, std::size_t> taken;
    Tensors contents;
    for (const Node* node : resources) {
      const int task = placer_.home_of(*node);
      Tensors& given = tensors_from(task, *replies, 2 * by_task[task].size());
      for (int i = 0; i < 2; ++i) contents.push_back(std::move(given[taken[task]++]));
    }
    return contents;
  }

  void write(const Node& resource, Tensors contents) override {
    const Node* const node = &resource;
    Requests requests;
    Message& request = requests[placer_.home_of(resource)] = accessing({&node, 1});
    std::ranges::move(contents, std::back_inserter(request.tensors));
    call(std::move(requests));
  }

  int reconnect(std::string_view name) override {
    const std::optional<int> task = tasks_.requested_by(std::string(name));
    require(task.has_value(), "the cluster has no task ", quote(name));
    Slot& slot = slots_[*task];
    {
      const std::lock_guard lock(slot.mutex);
      if (slot.connection && slot.connection->is_lost())
        slot.lost.push_back(std::move(slot.connection));
    }
    connection(*task);
    return *task;
  }

  int home_of(const Node& resource) override { return placer_.home_of(resource); }

  WaitingSteps::Reports hold_waiting_steps(bool holds) override {
    // A task then knows of every step that has started, unless its part has ended.
    const std::lock_guard in_order(start_mutex_);
    StepStages stages;
    std::unique_lock running(running_mutex_);
    for (const auto& [number, step] : running_) {
      if (!step.prepared->may_wait) continue;
      for (const Prepared::Part& part : step.prepared->parts)
        stages.expect(number, part.task, part.uses_variables);
    }
    running.unlock();

    std::unique_lock counting(counts_mutex_);
    const std::vector<int> tasks = open_tasks_;
    counting.unlock();
    const auto replies = std::make_shared<Replies>();
    for (const int task : tasks) {
      Message request;
      request.envelope.set_request(++last_request_);
      request.envelope.mutable_hold_steps()->set_holds(holds);
      connection(task).request(std::move(request), replies->expect(task, tasks_[task].name));
    }
    // A task that is lost runs nothing.
    replies->drain(std::nullopt);
    for (const int task : tasks) stages.add(task, replies->of(task).envelope.hold_steps());
    return stages.reports();
  }

  RunCounts run_counts() override {
    Requests requests;
    std::unique_lock lock(counts_mutex_);
    RunCounts counts = restored_counts_;
    const std::vector<int> tasks = open_tasks_;
    lock.unlock();
    for (const int task : tasks) requests[task].envelope.mutable_run_counts();
    const std::shared_ptr<Replies> replies = call(std::move(requests));
    for (const int task : tasks) {
      const proto::RunCounts& given = replies->of(task).envelope.run_counts();
      for (int i = 0; i < std::min(given.nodes_size(), given.counts_size()); ++i)
        counts[given.nodes(i)] = std::max<std::uint64_t>(counts[given.nodes(i)], given.counts(i));
    }
    return counts;
  }

  void set_run_counts(const RunCounts& counts) override {
    Requests requests;
    std::unique_lock lock(counts_mutex_);
    restored_counts_ = counts;
    for (const int task : open_tasks_) requests[task] = replacing(counts);
    lock.unlock();
    call(std::move(requests));
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<Connection> connection;
    // Prepared steps still point to these.
    std::vector<std::shared_ptr<Connection>> lost;
  };

  // A step that the tasks know by its number.
  struct Prepared {
    struct Part {
      int task;
      Connection* connection;
      std::vector<int> feeds;
      std::vector<int> fetches;
      bool uses_variables;
    };

    Prepared(std::uint64_t graph, std::size_t fetches) : number(graph), fetch_count(fetches) {}
    Prepared(const Prepared&) = delete;
    ~Prepared() {
      Message release;
      release.envelope.set_release_graph(number);
      for (const Part& part : parts) part.connection->tell(release);
    }

    // Only the client knows the lines of the user's source.
    Error located(const Error& error) const {
      const auto found = lines.find(error.node());
      return found == lines.end()
                 ? error
                 : Error(error.code(), error.message(), error.node(), found->second);
    }

    const std::uint64_t number;
    const std::size_t fetch_count;
    bool may_wait = false;
    std::vector<Part> parts;
    std::unordered_map<std::string, Location> lines;
  };

  struct Running {
    const Prepared* prepared;
    std::shared_ptr<Replies> replies;
  };

  // Two clients may start at once, so the task must test and assign in one go.
  static void spare_shared_value(const Function& step, Function& part) {
    for (Node& node : part.nodes) {
      if (node.is("AssignVariableOp") && node.name == step.effects[0]->name)
        node.op_name = initialize_op;
    }
  }

  Connection& connection(int task) {
    Slot& slot = slots_[task];
    const std::lock_guard lock(slot.mutex);
    if (slot.connection) return *slot.connection;
    const auto opened =
        Connection::open(transport_, tasks_[task].name, tasks_[task].address, timeout_,
                         [this, task](const proto::Envelope& notice) { on_notice(task, notice); });
    const auto ask = [&](Message request) {
      request.envelope.set_request(++last_request_);
      opened->call(std::move(request));
    };
    Message request;
    *request.envelope.mutable_open_session() = description_;
    ask(std::move(request));
    const std::lock_guard counting(counts_mutex_);
    if (!restored_counts_.empty()) ask(replacing(restored_counts_));
    if (slot.lost.empty()) open_tasks_.push_back(task);
    return *(slot.connection = opened);
  }

  std::shared_ptr<Replies> call(Requests requests) {
    const auto replies = std::make_shared<Replies>();
    for (auto& [task, request] : requests) {
      request.envelope.set_request(++last_request_);
      connection(task).request(std::move(request), replies->expect(task, tasks_[task].name));
    }
    const std::optional<Error> error = replies->wait();
    if (!error) return replies;
    // A graph that is released must have been registered first, or it would stay.
    replies->drain(end_of_patience(*error));
    throw *error;
  }

  Tensors& tensors_from(int task, Replies& replies, std::size_t count) const {
    Tensors& tensors = replies.of(task).tensors;
    if (tensors.size() != count)
      fail(Code::internal, tasks_[task].name, " gave ", tensors.size(), " tensors, not ", count);
    return tensors;
  }

  // After a failure the other tasks should have stopped before the caller goes on, but a frozen or
  // busy one must not hold up an error that was promised on time.
  Replies::Deadline end_of_patience(const Error& error) const {
    const bool is_urgent = error.code() == Code::unavailable || error.code() == Code::aborted ||
                           error.code() == Code::cancelled ||
                           error.code() == Code::deadline_exceeded;
    return is_urgent ? Replies::Deadline(Clock::now() + timeout_ / 10) : std::nullopt;
  }

  Tensors run(const Prepared& step, Tensors feeds, const RunOptions& options) {
    if (options.stop.stop_requested()) fail(Code::cancelled, "the step was cancelled");
    if (options.timeout && *options.timeout <= Clock::duration())
      fail(Code::deadline_exceeded, "the step ran out of time");
    Replies::Deadline deadline;
    if (const auto now = Clock::now();
        options.timeout && *options.timeout < Clock::time_point::max() - now)
      deadline = now + *options.timeout;
    // A link may still be sending when the step has failed, and the caller's memory has gone.
    for (Tensor& feed : feeds) {
      if (is_borrowed(feed)) feed = feed.clone();
    }

    const auto replies = std::make_shared<Replies>();
    std::optional<StepProfiler> profiler;
    if (options.profile) profiler.emplace(*options.profile, 0);
    const std::uint64_t number = start(step, feeds, profiler.has_value(), replies);
    const std::optional<Error> error = replies->wait(deadline, options.stop);
    {
      const std::lock_guard lock(running_mutex_);
      running_.erase(number);
    }
    if (error) {
      Message abort;
      abort.envelope.set_abort_step(number);
      for (const Prepared::Part& part : step.parts) part.connection->tell(abort);
      replies->drain(end_of_patience(*error));
      throw step.located(*error);
    }
    Tensors results(step.fetch_count);
    for (const Prepared::Part& part : step.parts) {
      Tensors& given = tensors_from(part.task, *replies, part.fetches.size());
      for (std::size_t i = 0; i < given.size(); ++i) results[part.fetches[i]] = std::move(given[i]);
      if (profiler)
        read_profile(replies->of(part.task).envelope.step_profile(), tasks_[part.task].name,
                     *profiler);
    }
    return results;
  }

  std::uint64_t start(const Prepared& step, const Tensors& feeds, bool is_profiled,
                      const std::shared_ptr<Replies>& replies) {
    std::vector<Connection::OnReply> handlers;
    for (const Prepared::Part& part : step.parts)
      handlers.push_back(replies->expect(part.task, tasks_[part.task].name));
    // Every task must see the steps in the order of their numbers.
    const std::lock_guard in_order(start_mutex_);
    const std::uint64_t number = ++last_request_;
    {
      const std::lock_guard lock(running_mutex_);
      running_[number] = {&step, replies};
    }
    for (std::size_t i = 0; i < step.parts.size(); ++i) {
      Message request;
      request.envelope.set_request(number);
      request.envelope.mutable_run_step()->set_graph(step.number);
      request.envelope.mutable_run_step()->set_profile(is_profiled);
      request.envelope.mutable_run_step()->set_may_wait(step.may_wait);
      for (const int feed : step.parts[i].feeds) request.tensors.push_back(feeds[feed]);
      step.parts[i].connection->request(std::move(request), std::move(handlers[i]));
    }
    return number;
  }

  void on_notice(int from, const proto::Envelope& notice) {
    const auto lost =
        std::ranges::find(tasks_.all(), notice.peer_lost().task(), &Tasks::Task::name);
    const std::lock_guard lock(running_mutex_);
    for (const auto& [number, step] : running_) {
      const std::shared_ptr<Replies>& replies = step.replies;
      if (replies->involves(from) &&
          replies->involves(static_cast<int>(lost - tasks_.all().begin())))
        replies->fail(error_of(notice.failure()));
    }
  }

  const Registry& registry_;
  const std::chrono::milliseconds timeout_;
  const Tasks tasks_;
  TaskPlacer placer_;
  const proto::OpenSession description_;
  std::vector<Slot> slots_;
  std::atomic<std::uint64_t> last_request_ = 0;
  std::atomic<std::uint64_t> last_graph_ = 0;
  std::mutex start_mutex_;

  std::mutex running_mutex_;
  std::map<std::uint64_t, Running> running_;

  std::mutex counts_mutex_;
  RunCounts restored_counts_;
  std::vector<int> open_tasks_;

  // It is last so that it stops first: its handlers use the rest.
  Transport transport_;
};

}  // namespace

std::unique_ptr<Master> make_master(const SessionOptions& options, const Registry& registry) {
  return std::make_unique<ClusterMaster>(options, registry);
}

}  // namespace weft
