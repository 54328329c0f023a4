#include "distributed/worker_session.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "distributed/step_profile.h"
#include "distributed/subgraph.h"
#include "graph/build/builder.h"
#include "graph/op/host_call.h"
#include "graph/state/variable_state.h"
#include "runtime/environment/host_op.h"
#include "runtime/execute/executor.h"
#include "runtime/placement/gpu_placement.h"
#include "runtime/placement/placement.h"
#include "runtime/session/session_state.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using Folders = FileAccess::Folders;

constexpr OpDef initialize_variable{
    .schema = "_InitializeVariable(resource: resource, value: dtype) -> (); dtype: any",
    .shape = scalar_outputs,
    .host = [](HostCall& op) -> Tensors {
      VariableState& variable = object_as<VariableState>(op.in(0));
      require(op.in(1).dtype() == variable.dtype, "another session has made the variable ",
              quote(variable.name), " of ", variable.dtype);
      const std::lock_guard lock(variable.mutex);
      if (!variable.value.outline()) variable.value.replace(unshared(op.take(1)));
      return {};
    },
    .purity = Purity::changes_state,
};

// The folders that lie within both lists.
Folders common_folders(const Folders& a, const Folders& b) {
  Folders common;
  const auto add_those_within = [&](const Folders& inner, const Folders& outer) {
    const FileAccess access(outer, {});
    for (const fs::path& folder : inner) {
      try {
        common.push_back(access.for_reading(folder.native()));
      } catch (const Error&) {
        // It is an error only for an op that asks for a file there.
      }
    }
  };
  add_those_within(a, b);
  add_those_within(b, a);
  return common;
}

SessionOptions options_for(const proto::OpenSession& request, const SessionOptions& task) {
  const Folders writable(request.writable_folders().begin(), request.writable_folders().end());
  Folders readable(request.readable_folders().begin(), request.readable_folders().end());
  readable.insert(readable.end(), writable.begin(), writable.end());
  Folders task_readable = task.readable_folders;
  task_readable.insert(task_readable.end(), task.writable_folders.begin(),
                       task.writable_folders.end());

  SessionOptions options = task;
  options.optimize = request.optimize();
  options.check_numerics = request.check_numerics();
  options.readable_folders = common_folders(readable, task_readable);
  options.writable_folders = common_folders(writable, task.writable_folders);
  return options;
}

int position_of(const std::string& name, const proto::OpenSession& request) {
  for (int i = 0; i < request.tasks_size(); ++i) {
    if (request.tasks(i).name() == name) return i;
  }
  fail(Code::invalid_argument, "the session's cluster has no ", name);
}

void check_feeds(const Function& function, const Tensors& feeds) {
  require(feeds.size() == function.parameters.size(), "the step takes ", function.parameters.size(),
          " feeds, got ", feeds.size());
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    const DType dtype = function.parameters[i]->outputs[0].dtype;
    require(feeds[i] && feeds[i].dtype() == dtype, "feed ", i, " must be a tensor of ", dtype);
  }
}

}  // namespace

WorkerSession::WorkerSession(proto::OpenSession request, const std::string& task_name,
                             const Environment& task, std::shared_ptr<ResourceTable> resources,
                             Post post)
    : description_(std::move(request)),
      own_task_(position_of(task_name, description_)),
      post_(std::move(post)),
      environment_(task, options_for(description_, task.options), std::move(resources)),
      registry_(&GraphAccess::state(task.graph).registry) {
  registry_.add(initialize_variable);
}

WorkerSession::Job WorkerSession::accept(Message request) {
  switch (request.envelope.body_case()) {
    case proto::Envelope::kRunStep: return accept_step(std::move(request));
    case proto::Envelope::kRegisterGraph:
      return [this, request = std::move(request)] { return register_graph(request); };
    case proto::Envelope::kAccessState:
      return [this, request = std::move(request)]() mutable {
        return access_state(std::move(request));
      };
    case proto::Envelope::kRunCounts:
      return [this, counts = request.envelope.run_counts()] { return run_counts(counts); };
    case proto::Envelope::kHoldSteps:
      return [reply = hold_steps(request.envelope.hold_steps().holds())] { return reply; };
    default: fail(Code::invalid_argument, "the task knows no such request");
  }
}

std::shared_ptr<WorkerSession::StepState> WorkerSession::step_numbered(std::uint64_t number) {
  std::shared_ptr<StepState>& step = steps_[number];
  if (step) return step;
  return step = std::make_shared<StepState>(own_task_, [this, number](int task, Message message) {
           require(task >= 0 && task < description_.tasks_size(), "there is no task ", task);
           message.envelope.mutable_parcel()->set_session(description_.session());
           message.envelope.mutable_parcel()->set_step(number);
           post_(description_.tasks(task), std::move(message));
         });
}

WorkerSession::Job WorkerSession::accept_step(Message request) {
  const std::uint64_t number = request.envelope.request();
  const std::uint64_t graph = request.envelope.run_step().graph();
  std::unique_lock lock(mutex_);
  require(number > last_step_, "step ", number, " cannot come after step ", last_step_);
  last_step_ = number;
  const std::shared_ptr<StepState> step = step_numbered(number);
  if (request.envelope.run_step().may_wait())
    step->progress.emplace(environment_.waiting_steps, number);
  const auto found = plans_.find(graph);
  const std::shared_ptr<const Plan> plan = found == plans_.end() ? nullptr : found->second;
  lock.unlock();

  // However the job ends, and even if it never starts, the step is forgotten.
  std::shared_ptr<void> registration(nullptr, [this, number](void*) {
    const std::lock_guard erasing(mutex_);
    steps_.erase(number);
  });
  if (!plan) fail(Code::not_found, "no graph ", graph, " has been registered");
  check_feeds(*plan->function, request.tensors);
  return [this, step, plan, is_profiled = request.envelope.run_step().profile(),
          registration = std::move(registration), feeds = std::move(request.tensors)]() mutable {
    const std::shared_ptr<void> ends_before_the_reply = std::move(registration);
    RunOptions options{.stop = step->stop.get_token()};
    if (is_profiled) options.profile.emplace();
    Message reply{{},
                  execute(*plan, std::move(feeds), environment_, options,
                          step->progress ? &*step->progress : nullptr, &step->exchange)};
    for (DeviceMemory* memory : environment_.memories) memory->synchronize();
    if (is_profiled) write_profile(*options.profile, *reply.envelope.mutable_step_profile());
    return reply;
  };
}

void WorkerSession::deliver(Message parcel) {
  const std::uint64_t number = parcel.envelope.parcel().step();
  std::unique_lock lock(mutex_);
  // Requests come in order, so an earlier step that is not here has ended.
  if (number <= last_step_ && !steps_.contains(number)) return;
  const std::shared_ptr<StepState> step = step_numbered(number);
  lock.unlock();
  step->exchange.deliver(std::move(parcel));
}

std::shared_ptr<const void> WorkerSession::release(std::uint64_t graph) {
  const std::lock_guard lock(mutex_);
  auto entry = plans_.extract(graph);
  return entry ? std::move(entry.mapped()) : nullptr;
}

void WorkerSession::abort(std::uint64_t step) {
  const std::lock_guard lock(mutex_);
  if (const auto found = steps_.find(step); found != steps_.end())
    found->second->stop.request_stop();
}

void WorkerSession::abort_all() {
  const std::lock_guard lock(mutex_);
  for (const auto& [number, step] : steps_) step->stop.request_stop();
}

void WorkerSession::add_to(proto::TaskStatus& status) {
  const std::lock_guard lock(mutex_);
  status.set_sessions(status.sessions() + 1);
  status.set_prepared_steps(status.prepared_steps() + static_cast<int>(plans_.size()));
  status.set_running_steps(status.running_steps() + static_cast<int>(steps_.size()));
}

Message WorkerSession::register_graph(const Message& request) {
  const MemoryBudget::Scope counted(environment_.budget.get());
  const auto localize = [&](Function&& function, bool is_body) -> FunctionRef {
    request_gpus(function, environment_, {}, is_body);
    place(function, environment_);
    return partition(std::move(function), registry_);
  };
  const proto::RegisterGraph& graph = request.envelope.register_graph();
  auto plan = std::make_shared<const Plan>(
      read_subgraphs(graph, request.tensors, registry_, localize), environment_);
  const std::lock_guard lock(mutex_);
  require(plans_.try_emplace(graph.graph(), std::move(plan)).second, "graph ", graph.graph(),
          " has been registered already");
  return {};
}

Message WorkerSession::access_state(Message request) {
  const MemoryBudget::Scope counted(environment_.budget.get());
  const auto unplaced = [&](Function&& function, bool) {
    return partition(std::move(function), registry_);
  };
  const FunctionRef resources = read_subgraphs(request.envelope.access_state().resources(),
                                               request.tensors, registry_, unplaced);
  // The tensors that are the nodes' attributes come before any contents.
  std::size_t attributes = 0;
  Tensors handles, variables;
  for (const Node& node : resources->nodes) {
    require(node.op->def.purity == Purity::names_resource && node.inputs.empty() &&
                node.outputs.size() == 1,
            quote(node.name), " names no resource");
    handles.push_back(run_on_host(node, {}, environment_, {})[0]);
    if (node.is("VarHandleOp")) variables.push_back(handles.back());
    for (const auto& [name, attr] : node.attrs) attributes += kind_of(attr) == AttrKind::tensor;
  }
  request.tensors.erase(request.tensors.begin(),
                        request.tensors.begin() + std::min(attributes, request.tensors.size()));
  if (!request.tensors.empty()) {
    require(handles.size() == 1 && request.tensors.size() <= 2, "one resource is set at a time");
    store_behind(handles[0], std::move(request.tensors));
    return {};
  }

  Message reply;
  const Tensors values = snapshot_variables(variables);
  auto value = values.begin();
  for (const Node& node : resources->nodes) {
    Tensors contents =
        node.is("VarHandleOp") ? Tensors{*value++} : entries_behind(handles[node.id]);
    contents.resize(2);
    if (contents[0] && is_handle(contents[0].dtype())) contents[0] = {};
    reply.tensors.insert(reply.tensors.end(), contents.begin(), contents.end());
  }
  return reply;
}

Message WorkerSession::hold_steps(bool holds) {
  Message reply;
  for (const WaitingSteps::Report& report : environment_.waiting_steps.hold(holds)) {
    proto::HoldSteps::Step& step = *reply.envelope.mutable_hold_steps()->add_steps();
    step.set_number(report.step);
    step.set_stage(static_cast<int>(report.stage));
    step.set_is_idle(report.is_idle);
  }
  return reply;
}

Message WorkerSession::run_counts(const proto::RunCounts& request) {
  Message reply;
  for (const auto& [node, count] : environment_.run_counts()) {
    reply.envelope.mutable_run_counts()->add_nodes(node);
    reply.envelope.mutable_run_counts()->add_counts(count);
  }
  if (!request.replace()) return reply;
  require(request.nodes_size() == request.counts_size(), "each node needs one count");
  Environment::RunCounts counts;
  for (int i = 0; i < request.nodes_size(); ++i) counts[request.nodes(i)] = request.counts(i);
  environment_.set_run_counts(counts);
  return reply;
}

}  // namespace weft
