#include <algorithm>

#include "core/text.h"
#include "distributed/hosts.h"
#include "distributed/job_threads.h"
#include "distributed/tasks.h"
#include "distributed/transport.h"
#include "distributed/worker_session.h"
#include "weft/cluster.h"

namespace weft {
namespace {

using TaskEntry = proto::OpenSession::Task;

std::string own_address(const ServerOptions& options) {
  if (!options.address.empty()) return options.address;
  const auto job = options.cluster.find(options.job);
  require(job != options.cluster.end() && options.task < std::ssize(job->second),
          "the cluster has no ", task_name(options.job, options.task),
          ", and no address was given for it");
  const std::string& address = job->second[options.task];
  // Others find this name at another address than it has here. In plaintext, that must be meant.
  const auto is_elsewhere = [&](const Tasks::Task& task) {
    return host_of(task.address) != host_of(address) && !is_loopback(host_of(task.address));
  };
  const Tasks tasks(options.cluster);
  const bool is_for_others =
      !options.credentials.insecure || std::ranges::any_of(tasks.all(), is_elsewhere);
  return is_for_others && is_misled_to_loopback(host_of(address)) ? cat("[::]:", port_of(address))
                                                                  : address;
}

// The other end of a link that came in: a client, which may open one session, or another task.
struct Caller {
  std::weak_ptr<Link> link;
  std::shared_ptr<WorkerSession> session;
};

void answer(const std::weak_ptr<Link>& caller, std::uint64_t request,
            const WorkerSession::Job& job) {
  const std::shared_ptr<Link> link = caller.lock();
  if (!link) return;
  try {
    Message reply = job();
    reply.envelope.set_request(request);
    link->send(std::move(reply));
  } catch (...) {
    Message reply;
    reply.envelope.set_request(request);
    set_failure(reply.envelope, current_error());
    link->send(std::move(reply));
  }
}

}  // namespace

// All but `post` runs on the transport's thread.
struct Server::State {
  explicit State(const ServerOptions& options)
      : name(task_name(options.job, options.task)),
        environment(options.custom_ops.value_or(Graph()),
                    {.threads = options.threads,
                     .readable_folders = options.readable_folders,
                     .writable_folders = options.writable_folders,
                     .device = options.device,
                     .memory_limit = options.memory_limit,
                     .gpu_memory_limit = options.gpu_memory_limit,
                     .allow_tf32 = options.allow_tf32,
                     .precision = options.precision}),
        transport({name, options.credentials, options.failure_timeout}) {
    if (!options.cluster.empty()) known_tasks.emplace(options.cluster);
    address = transport.listen(own_address(options), [this](const std::shared_ptr<Link>& link) {
      const auto caller = std::make_shared<Caller>(Caller{link});
      return Link::Handlers{
          [this, caller](Message message) { handle(*caller, std::move(message)); },
          [this, caller](const Error&) { close_session(*caller); }};
    });
  }

  ~State() {
    transport.stop();
    for (const auto& [number, caller] : sessions) caller.session->abort_all();
    threads.finish();
  }

  void handle(Caller& caller, Message message) {
    const proto::Envelope& envelope = message.envelope;
    if (envelope.has_hello()) return;
    if (envelope.has_parcel()) {
      const auto found = sessions.find(envelope.parcel().session());
      if (found != sessions.end()) found->second.session->deliver(std::move(message));
    } else if (envelope.has_abort_step()) {
      session_of(caller).abort(envelope.abort_step());
    } else if (envelope.has_release_graph()) {
      free_later(session_of(caller).release(envelope.release_graph()), caller.session);
    } else {
      require(envelope.request() != 0, "a request must have a number");
      serve(caller, std::move(message));
    }
  }

  void serve(Caller& caller, Message message) {
    const std::uint64_t number = message.envelope.request();
    if (message.envelope.has_task_status())
      return answer(caller.link, number, [&] { return status(); });
    if (message.envelope.has_free_state()) {
      if (auto state = shared_states.extract(message.envelope.free_state()))
        free_later(std::move(state.mapped()), nullptr);
      return answer(caller.link, number, [] { return Message(); });
    }
    try {
      if (message.envelope.has_open_session()) {
        open_session(caller, message.envelope.open_session());
        return answer(caller.link, number, [] { return Message(); });
      }
      // Members go in the reverse of this order, and the job needs its session to the last.
      struct Work {
        Caller caller;
        WorkerSession::Job job;
      };
      threads.start([number, work = Work{caller, session_of(caller).accept(std::move(message))}] {
        answer(work.caller.link, number, work.job);
      });
    } catch (...) {
      answer(caller.link, number, []() -> Message { throw; });
    }
  }

  static WorkerSession& session_of(const Caller& caller) {
    if (!caller.session) fail(Code::failed_precondition, "no session is open");
    return *caller.session;
  }

  Message status() const {
    Message reply;
    proto::TaskStatus& counts = *reply.envelope.mutable_task_status();
    for (const auto& [number, caller] : sessions) caller.session->add_to(counts);
    return reply;
  }

  void open_session(Caller& caller, proto::OpenSession request) {
    if (caller.session || sessions.contains(request.session()))
      fail(Code::already_exists, "the session is open already");
    // A task that knows its cluster connects to nothing else.
    for (TaskEntry& task : *request.mutable_tasks()) {
      if (!known_tasks || task.name() == name) continue;
      const auto& all = known_tasks->all();
      const auto found = std::ranges::find(all, task.name(), &Tasks::Task::name);
      task.set_address(found == all.end() ? "" : found->address);
    }
    std::shared_ptr<ResourceTable> resources = std::make_shared<ResourceTable>();
    if (!request.state().empty())
      resources = shared_states.try_emplace(request.state(), resources).first->second;
    caller.session = std::make_shared<WorkerSession>(
        request, name, environment, std::move(resources),
        [this](const TaskEntry& task, Message message) { post(task, std::move(message)); });
    sessions[request.session()] = caller;
  }

  void close_session(Caller& caller) {
    if (!caller.session) return;
    caller.session->abort_all();
    sessions.erase(caller.session->description().session());
    free_later(nullptr, std::move(caller.session));
  }

  // Freeing gigabytes here would hold up the heartbeats.
  void free_later(std::shared_ptr<const void> garbage, std::shared_ptr<WorkerSession> owner) {
    try {
      threads.start([both = std::pair(std::move(owner), std::move(garbage))] {});
    } catch (const Error&) {
      // With no thread to spare, it has been freed here.
    }
  }

  void post(const TaskEntry& task, Message message) {
    if (task.address().empty())
      fail(Code::failed_precondition, "the cluster of ", name, " has no ", task.name());
    std::unique_lock lock(peers_mutex);
    std::shared_ptr<Link>& known = peers[{task.name(), task.address()}];
    if (!known) {
      known = transport.dial(task.address(), task.name(),
                             {[](Message) {}, [this, task](const Error& why) { lose(task, why); }});
    }
    const std::shared_ptr<Link> link = known;
    lock.unlock();
    if (!link->send(std::move(message)))
      fail(Code::unavailable, name, " has lost ", task.name(), " at ", task.address());
  }

  // The steps that sent the lost parcels may have ended here, so it is for their clients to fail.
  void lose(const TaskEntry& task, const Error& reason) {
    {
      const std::lock_guard lock(peers_mutex);
      peers.erase({task.name(), task.address()});
    }
    Message notice;
    notice.envelope.mutable_peer_lost()->set_task(task.name());
    set_failure(notice.envelope, {reason.code(), cat(name, " has lost ", task.name(), " at ",
                                                     task.address(), ": ", reason.message())});
    const auto is_lost = [&](const TaskEntry& other) { return other.address() == task.address(); };
    for (const auto& [number, caller] : sessions) {
      const std::shared_ptr<Link> link = caller.link.lock();
      const auto& tasks = caller.session->description().tasks();
      if (link && std::any_of(tasks.begin(), tasks.end(), is_lost)) link->send(notice);
    }
  }

  const std::string name;
  std::string address;
  std::optional<Tasks> known_tasks;
  const Environment environment;
  std::map<std::string, std::shared_ptr<ResourceTable>> shared_states;
  std::map<std::uint64_t, Caller> sessions;
  std::mutex peers_mutex;
  // By name and address.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Link>> peers;
  JobThreads threads;
  Transport transport;
};

Server::Server(ServerOptions options) : state_(std::make_unique<State>(options)) {}
Server::Server(Server&& other) noexcept = default;
Server& Server::operator=(Server&& other) noexcept = default;
Server::~Server() = default;

const std::string& Server::address() const {
  require(state_ != nullptr, "the Server has been moved from");
  return state_->address;
}

}  // namespace weft
