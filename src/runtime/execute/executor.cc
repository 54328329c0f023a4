#include "runtime/execute/executor.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/interruption.h"
#include "graph/op/blame.h"
#include "graph/op/registry.h"
#include "runtime/compile/repeated_loop.h"
#include "runtime/compile/residence.h"
#include "runtime/environment/host_op.h"
#include "runtime/environment/rendezvous.h"
#include "runtime/execute/mailbox.h"
#include "runtime/profile/numerics.h"
#include "runtime/profile/profiler.h"

namespace weft {
namespace {

struct Frame;

struct Task {
  const Unit& unit() const;
  std::span<Tensor> inputs() const;

  Frame* frame;
  int number;
};

// One run of a function. An empty slot is a dead value.
struct Frame {
  Frame(const Plan& frame_plan, Task frame_caller)
      : plan(frame_plan),
        caller(frame_caller),
        slots(plan.slot_count),
        rendezvous(plan.key_count) {}

  const Plan& plan;
  // The branch or loop that it runs for. The step's own frame has none.
  Task caller;
  Tensors slots;
  Rendezvous rendezvous;
  std::vector<int> pending;
  std::vector<char> has_dead_input;
  // By unit, how often its loop has found no program to repeat in this run.
  std::vector<char> refusals;
  std::size_t unfinished = 0;
  // By unit, the frames of its bodies, which every iteration reuses.
  std::vector<std::vector<Frame*>> children;
};

const Unit& Task::unit() const { return frame->plan.units[number]; }
std::span<Tensor> Task::inputs() const {
  return std::span(frame->slots).subspan(unit().first_slot, unit().slot_count);
}

Tensors take(std::span<Tensor> slots) {
  return {std::make_move_iterator(slots.begin()), std::make_move_iterator(slots.end())};
}

// As TensorFlow reads a condition: a scalar that is not zero or "", or any other tensor with
// elements.
bool holds(const Tensor& condition) {
  if (condition.shape().rank() > 0) return condition.count() > 0;
  if (condition.dtype() == DType::string) return !condition.data<std::string>()[0].empty();
  return (condition.dtype() == boolean ? condition : condition.cast(boolean)).data<bool>()[0];
}

class Executor {
 public:
  Executor(Environment& environment, const RunOptions& options, WaitingSteps::Progress* progress,
           Exchange* exchange)
      : environment_(environment),
        progress_(progress),
        exchange_(exchange),
        user_stop_(options.stop),
        interruption_(options.timeout, options.stop) {
    if (options.profile) profiler_.emplace(*options.profile, environment.options.threads);
  }

  Tensors run(const Plan& plan, Tensors arguments) {
    Frame top(plan, {});
    if (progress_) variable_users_ = std::ranges::count(plan.units, true, &Unit::uses_variables);
    const std::stop_callback wake(user_stop_, [this] { mailbox_.post([] {}); });
    try {
      enter(top, std::move(arguments));
      while (!results_) advance();
    } catch (...) {
      abandon();
      throw current_error();
    }
    return std::move(*results_);
  }

 private:
  void advance() {
    Interruption::check();
    if (ready_.empty() && waiting_ == 0) fail(Code::internal, "the step is stuck");
    if (waiting_ > 0) {
      for (const Mailbox::Letter& letter : ready_.empty() ? await_mail() : mailbox_.collect_now())
        letter();
      if (late_error_) throw *late_error_;
    }
    if (ready_.empty()) return;
    const Task task = ready_.back();
    ready_.pop_back();
    try {
      run_unit(task);
    } catch (const Error& error) {
      throw task.unit().node ? blame(*task.unit().node, error) : error;
    }
  }

  std::vector<Mailbox::Letter> await_mail() {
    if (progress_) progress_->set_idle(true);
    std::vector<Mailbox::Letter> letters = mailbox_.collect(interruption_.deadline());
    if (progress_) progress_->set_idle(false);
    return letters;
  }

  // Waiting ops point into this executor, so each must answer before it goes.
  void abandon() {
    stop_.request_stop();
    if (exchange_) exchange_->forget_receivers();
    while (waiting_ > awaited_parcels_) {
      for (const Mailbox::Letter& letter : mailbox_.collect(std::nullopt)) letter();
    }
  }

  void enter(Frame& frame, Tensors arguments) {
    const Plan& plan = frame.plan;
    frame.pending = plan.pending;
    frame.has_dead_input.assign(plan.units.size(), false);
    frame.refusals.clear();
    // The exit comes last of all, after the effects too.
    ++frame.pending[Plan::exit];
    frame.unfinished = plan.units.size() - 1;
    for (std::size_t i = plan.roots.size(); i-- > 0;) ready_.push_back({&frame, plan.roots[i]});
    finish({&frame, Plan::entry}, std::move(arguments));
  }

  // Passes a unit's outputs on. A dead one has none.
  void finish(Task task, Tensors outputs, bool is_dead = false) {
    Frame& frame = *task.frame;
    for (Tensor& input : task.inputs()) input = {};
    const auto arrive = [&](int unit) {
      if (--frame.pending[unit] == 0) ready_.push_back({&frame, unit});
    };
    for (const Unit::Edge& edge : task.unit().edges) {
      const bool carries_value = !is_dead && edge.output != Unit::control;
      if (carries_value) {
        Tensor& output = outputs[edge.output];
        frame.slots[edge.slot] = edge.is_last_use ? std::move(output) : output;
      }
      if (is_dead || (carries_value && !frame.slots[edge.slot]))
        frame.has_dead_input[edge.unit] = true;
      arrive(edge.unit);
    }
    if (progress_ && task.unit().uses_variables && !frame.caller.frame && --variable_users_ == 0)
      progress_->end();
    if (--frame.unfinished == 0) arrive(Plan::exit);
  }

  void run_unit(Task task) {
    const Unit& unit = task.unit();
    Frame& frame = *task.frame;
    for (const auto& [slot, value] : unit.constants) frame.slots[slot] = value;
    if (task.number == Plan::exit) return leave(frame);
    const bool is_dead = frame.has_dead_input[task.number];
    if (unit.peer) return unit.role == Role::send ? send_to_peer(task, is_dead) : await_peer(task);
    switch (unit.role) {
      case Role::join: return join(task);
      case Role::trigger: return finish(task, {});
      case Role::send:
        frame.rendezvous.send(unit.key, {take(task.inputs()), is_dead});
        return finish(task, {});
      case Role::receive:
        return frame.rendezvous.receive(unit.key, [this, task](Rendezvous::Parcel parcel) {
          move_large_tensors(parcel.tensors, task.unit().memory);
          finish(task, std::move(parcel.tensors), parcel.is_dead);
        });
      default:
        if (is_dead) return finish(task, {}, true);
    }
    if (progress_ && unit.uses_variables && (unit.segment || unit.bodies.empty()))
      progress_->begin();
    switch (unit.role) {
      case Role::fork: return fork(task);
      case Role::call: return run_unrolled(task);
      case Role::branch:
      case Role::select: return call(task, chosen_branch(task), take(task.inputs().subspan(1)));
      case Role::loop: move_large_tensors(task.inputs(), unit.memory); return test_condition(task);
      default:
        return unit.segment || !unit.node->op->def.start ? finish(task, compute(task))
                                                         : start(task);
    }
  }

  Tensors compute(Task task) {
    const Unit& unit = task.unit();
    std::optional<NumericsCheck> check;
    if (environment_.options.check_numerics) check.emplace(*unit.node, task.inputs());
    if (profiler_) profiler_->start_unit();
    Tensors outputs = unit.segment
                          ? unit.segment->run(task.inputs())
                          : run_on_host(*unit.node, task.inputs(), environment_, stop_token_);
    if (profiler_)
      profiler_->finish_unit(*unit.node,
                             unit.segment ? unit.segment->nodes() : std::span<const Node* const>());
    if (check) check->finish(outputs);
    return outputs;
  }

  void run_unrolled(Task task) {
    const Segment& segment = *task.unit().segment;
    if (profiler_) profiler_->start_unit();
    Tensors outputs(segment.output_count());
    const bool has_run = segment.try_run(task.inputs(), outputs);
    if (profiler_) profiler_->finish_unit(*task.unit().node, segment.nodes());
    has_run ? finish(task, std::move(outputs)) : call(task, 0, take(task.inputs()));
  }

  // Runs iterations of a loop whose condition holds, until this executor has something else to do.
  bool repeat(Task loop) {
    const RepeatedLoop* repeated = loop.unit().repeated.get();
    if (!repeated) return false;
    // Shapes may settle after the first iteration, but ones that keep growing must not keep
    // compiling.
    std::vector<char>& refusals = loop.frame->refusals;
    refusals.resize(loop.frame->plan.units.size());
    if (refusals[loop.number] == 2) return false;
    if (profiler_) profiler_->start_unit();
    const bool has_run = repeated->advance(
        loop.inputs(), [this] { return waiting_ > 0 || profiler_ || interruption_.is_due(); });
    if (profiler_) profiler_->finish_unit(*loop.unit().node, repeated->nodes());
    if (!has_run) ++refusals[loop.number];
    return has_run;
  }

  void start(Task task) {
    const auto done = [this, task](Tensors outputs, std::optional<Error> error) {
      mailbox_.post([this, task, outputs = std::move(outputs), error = std::move(error)]() mutable {
        --waiting_;
        try {
          if (error) throw *error;
          check_outputs(*task.unit().node, outputs);
          finish(task, std::move(outputs));
        } catch (...) {
          if (!late_error_) late_error_ = blame(*task.unit().node, current_error());
        }
      });
    };
    start_on_host(*task.unit().node, task.inputs(), environment_, stop_token_, done);
    ++waiting_;
  }

  void send_to_peer(Task task, bool is_dead) {
    exchange_->send(*task.unit().peer, task.unit().key, {take(task.inputs()), is_dead});
    finish(task, {});
  }

  void await_peer(Task task) {
    exchange_->receive(task.unit().key, [this, task](Rendezvous::Parcel arrived) {
      mailbox_.post([this, task, parcel = std::move(arrived)]() mutable {
        --waiting_;
        --awaited_parcels_;
        try {
          if (!parcel.is_dead) check_outputs(*task.unit().node, parcel.tensors);
          finish(task, std::move(parcel.tensors), parcel.is_dead);
        } catch (...) {
          if (!late_error_) late_error_ = blame(*task.unit().node, current_error());
        }
      });
    });
    ++waiting_;
    ++awaited_parcels_;
  }

  void fork(Task task) {
    const Tensor& predicate = task.inputs()[1];
    require(predicate.shape().rank() == 0, "pred must be a scalar, got ", predicate.shape());
    Tensors outputs(2);
    outputs[holds(predicate)] = std::move(task.inputs()[0]);
    finish(task, std::move(outputs));
  }

  void join(Task task) {
    const std::span<Tensor> inputs = task.inputs();
    const auto live = std::ranges::find_if(inputs, [](const Tensor& input) { return bool(input); });
    if (live == inputs.end()) return finish(task, {}, true);
    Tensors outputs{{}, Tensor::scalar(static_cast<std::int32_t>(live - inputs.begin()))};
    outputs[0] = std::move(*live);
    finish(task, std::move(outputs));
  }

  static std::size_t chosen_branch(Task task) {
    const Tensor& selector = task.inputs()[0];
    if (task.unit().role == Role::branch) return holds(selector);
    require(selector.shape().rank() == 0, "branch_index must be a scalar, got ", selector.shape());
    return std::min<std::size_t>(selector.item<std::int32_t>(), task.unit().bodies.size() - 1);
  }

  // The loop's variables wait in its input slots meanwhile.
  void test_condition(Task loop) {
    call(loop, 0, Tensors(loop.inputs().begin(), loop.inputs().end()));
  }

  void call(Task task, std::size_t body, Tensors arguments) {
    task.frame->children.resize(task.frame->plan.units.size());
    std::vector<Frame*>& frames = task.frame->children[task.number];
    frames.resize(task.unit().bodies.size());
    if (!frames[body])
      frames[body] = inner_frames_.emplace_back(new Frame(task.unit().bodies[body], task)).get();
    enter(*frames[body], std::move(arguments));
  }

  void leave(Frame& frame) {
    const std::span<Tensor> results = Task{&frame, Plan::exit}.inputs();
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i]) continue;
      throw blame(*frame.plan.function->results[i].node,
                  Error(Code::invalid_argument,
                        "has no value: it is on the side of a Switch that was not taken"));
    }
    const Task caller = frame.caller;
    if (!caller.frame) {
      results_ = take(results);
    } else if (caller.unit().role != Role::loop) {
      finish(caller, take(results));
    } else if (&frame.plan != &caller.unit().bodies[0]) {
      std::ranges::move(results, caller.inputs().begin());
      test_condition(caller);
    } else if (holds(std::exchange(results[0], {}))) {
      repeat(caller) ? test_condition(caller) : call(caller, 1, take(caller.inputs()));
    } else {
      finish(caller, take(caller.inputs()));
    }
  }

  Environment& environment_;
  WaitingSteps::Progress* const progress_;
  // The units of the step's own frame that use variables, and have not finished.
  std::ptrdiff_t variable_users_ = 0;
  Exchange* const exchange_;
  const std::stop_token& user_stop_;
  const Interruption interruption_;
  std::stop_source stop_;
  const std::stop_token stop_token_ = stop_.get_token();
  std::vector<std::unique_ptr<Frame>> inner_frames_;
  // The newest runs first, while its inputs are in cache.
  std::vector<Task> ready_;
  Mailbox mailbox_;
  std::optional<StepProfiler> profiler_;
  int waiting_ = 0;
  // How many of those wait for another task.
  int awaited_parcels_ = 0;
  std::optional<Error> late_error_;
  std::optional<Tensors> results_;
};

}  // namespace

Tensors execute(const Plan& plan, Tensors arguments, Environment& environment,
                const RunOptions& options, WaitingSteps::Progress* progress, Exchange* exchange) {
  const MemoryBudget::Scope counted(environment.budget.get());
  return Executor(environment, options, progress, exchange).run(plan, std::move(arguments));
}

}  // namespace weft
