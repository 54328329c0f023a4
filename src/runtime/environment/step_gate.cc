#include "runtime/environment/step_gate.h"

#include <algorithm>
#include <utility>

#include "core/interruption.h"
#include "graph/op/registry.h"

namespace weft {

StepGate::Kind StepGate::kind_of(const Function& step) {
  bool has_state = false, may_wait = false;
  std::vector<const Function*> functions{&step};
  for (std::size_t i = 0; i < functions.size(); ++i) {
    for (const Node& node : functions[i]->nodes) {
      if (!node.op) continue;
      has_state |= node.is("VarHandleOp") || node.op_name.starts_with("Mutable");
      may_wait |= bool(node.op->def.start);
      if (node.op->def.role == Role::compute) continue;
      for (const FunctionRef& body : functions_of(node)) functions.push_back(body.get());
    }
  }
  return !has_state ? Kind::stateless : may_wait ? Kind::may_wait : Kind::finite;
}

StepGate::Pass::Pass(StepGate& gate, Kind kind) : gate_(gate), kind_(kind) {
  if (kind == Kind::stateless) return;
  std::unique_lock lock(gate.mutex_);
  if (gate.closer_ != std::thread::id() && gate.closer_ != thread_ && !gate.is_in_step()) {
    const Interruption* const interruption = Interruption::current();
    const auto has_opened = [&gate, before = gate.openings_] { return gate.openings_ != before; };
    ++gate.waiting_;
    if (!interruption) gate.changed_.wait(lock, has_opened);
    while (!gate.changed_.wait_for(lock, Interruption::polling_period, has_opened)) {
      if (!interruption->is_due()) continue;
      --gate.waiting_;
      Interruption::check();
    }
    if (--gate.admitted_ == 0) gate.changed_.notify_all();
  }
  gate.passes_.push_back(this);
}

StepGate::Pass::~Pass() {
  if (kind_ == Kind::stateless) return;
  const std::lock_guard lock(gate_.mutex_);
  std::erase(gate_.passes_, this);
  if (gate_.closer_ != std::thread::id()) gate_.changed_.notify_all();
}

StepGate::Pause::Pause(StepGate& gate) : gate_(gate) {
  const std::thread::id own = std::this_thread::get_id();
  std::unique_lock lock(gate.mutex_);
  // Within a step, it would wait for others that do the same.
  is_nested_ = gate.closer_ == own || gate.is_in_step();
  if (is_nested_) return;
  const auto is_finite = [](const Pass* pass) { return pass->kind_ == Kind::finite; };
  for (std::chrono::seconds patience{1};; patience *= 2) {
    gate.changed_.wait(lock,
                       [&] { return gate.closer_ == std::thread::id() && gate.admitted_ == 0; });
    gate.closer_ = own;
    gate.changed_.wait_for(lock, std::chrono::seconds(1), [&] { return gate.passes_.empty(); });
    if (gate.changed_.wait_for(lock, patience,
                               [&] { return std::ranges::none_of(gate.passes_, is_finite); }))
      return;
    // A loop may be waiting for what a step at the gate is to write.
    gate.open();
  }
}

StepGate::Pause::~Pause() {
  if (is_nested_) return;
  const std::lock_guard lock(gate_.mutex_);
  gate_.open();
}

bool StepGate::is_in_step() const {
  return std::ranges::count(passes_, std::this_thread::get_id(), &Pass::thread_) > 0;
}

void StepGate::open() {
  closer_ = {};
  admitted_ = std::exchange(waiting_, 0);
  ++openings_;
  changed_.notify_all();
}

}  // namespace weft
