#include "runtime/profile/profiler.h"

#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "core/text.h"
#include "devices/cpu/cpu_device.h"
#include "formats/files.h"

namespace weft {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

struct Profile::State {
  // The node, its device and the work.
  using Label = std::tuple<std::string, std::string, std::string>;
  struct Total {
    double microseconds = 0, flops = 0, bytes = 0;
  };
  struct Event {
    const Label* label;
    int thread;
    Microseconds start, duration;
    double flops, bytes;
  };
  static constexpr std::size_t max_events = 1'000'000;

  std::mutex mutex;
  Clock::time_point created = Clock::now();
  int64_t steps = 0;
  int threads = 0;
  std::map<Label, Total> totals;
  std::map<std::thread::id, int> thread_numbers;
  std::vector<Event> events;
};

Profile::Profile() : state_(std::make_shared<State>()) {}

std::string Profile::table() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<std::pair<State::Label, State::Total>> rows(state_->totals.begin(),
                                                          state_->totals.end());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second.microseconds; });
  State::Total whole;
  for (const auto& [label, total] : rows)
    whole = {whole.microseconds + total.microseconds, whole.flops + total.flops,
             whole.bytes + total.bytes};

  const double peak = cpu_peak_gflops(state_->threads);
  std::string text =
      absl::StrFormat("%d steps; FMA peak %.0f GFLOP/s\n%9s %6s %8s %6s %7s  node: work\n",
                      state_->steps, peak, "ms", "time", "GFLOP/s", "peak", "GB/s");
  const auto add_row = [&](const State::Total& total, const std::string& name) {
    const double time = std::max(total.microseconds, 1e-3), gflops = total.flops / time / 1e3;
    text += absl::StrFormat("%9.4f %5.1f%% %8.1f %5.0f%% %7.1f  %s\n",
                            time / 1e3 / double(std::max<int64_t>(state_->steps, 1)),
                            100 * time / std::max(whole.microseconds, time), gflops,
                            100 * gflops / peak, total.bytes / time / 1e3, name);
  };
  add_row(whole, "all");
  for (const auto& [label, total] : rows)
    add_row(total, cat(quote(std::get<0>(label)), ": ", std::get<2>(label)));
  return text;
}

void Profile::write_trace(const std::filesystem::path& path) const {
  const std::lock_guard lock(state_->mutex);
  const auto text = [](const std::string& raw) {
    return nlohmann::json(raw).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  std::map<std::string, std::size_t> devices;
  std::string json = "[";
  for (const State::Event& event : state_->events) {
    const auto& [node, device, work] = *event.label;
    const auto [found, is_new] = devices.try_emplace(device, devices.size());
    if (json.size() > 1) json += ",\n";
    if (is_new) {
      json += absl::StrFormat(R"({"ph":"M","name":"process_name","pid":%d,"args":{"name":%s}},)",
                              found->second, text(device));
    }
    json += absl::StrFormat(
        R"({"ph":"X","name":%s,"cat":%s,"pid":%d,"tid":%d,"ts":%.3f,"dur":%.3f})", text(node),
        text(work), found->second, event.thread, event.start.count(), event.duration.count());
  }
  replace_file(path, json + "]\n");
}

StepProfiler::StepProfiler(const Profile& profile, int threads)
    : state_(*profile.state_), outer_trace_(std::exchange(current_trace, &events_)) {
  const std::lock_guard lock(state_.mutex);
  ++state_.steps;
  state_.threads = threads;
}

StepProfiler::~StepProfiler() { current_trace = outer_trace_; }

void StepProfiler::start_unit() {
  events_.clear();
  unit_start_ = Clock::now();
}

void StepProfiler::finish_unit(const Node& unit, std::span<const Node* const> nodes) {
  TraceEvent rest{Work(nodes.empty() ? "on the host" : "compiling and launching"), unit_start_,
                  Clock::now()};
  const std::lock_guard lock(state_.mutex);
  for (const TraceEvent& event : events_) {
    const Node& node =
        std::size_t(event.work.origin) < nodes.size() ? *nodes[event.work.origin] : unit;
    record(node.name, node.device, event);
    rest.end -= event.end - event.start;
  }
  record(unit.name, unit.device, rest);
}

void StepProfiler::add(const TimedWork& work) {
  const std::lock_guard lock(state_.mutex);
  record(work.node, work.device,
         {work.work, start_ + work.start, start_ + work.start + work.duration});
}

std::vector<TimedWork> StepProfiler::events_of(const Profile& profile) {
  using std::chrono::nanoseconds;
  const std::lock_guard lock(profile.state_->mutex);
  std::vector<TimedWork> events;
  for (const Profile::State::Event& event : profile.state_->events) {
    const auto& [node, device, name] = *event.label;
    Work work(name);
    work.flops = event.flops;
    work.bytes = event.bytes;
    events.push_back({node, device, work, duration_cast<nanoseconds>(event.start),
                      duration_cast<nanoseconds>(event.duration)});
  }
  return events;
}

void StepProfiler::record(const std::string& node, const std::string& device,
                          const TraceEvent& event) {
  auto& [label, total] = *state_.totals.try_emplace({node, device, event.work.name}).first;
  const Microseconds duration = event.end - event.start;
  total = {total.microseconds + duration.count(), total.flops + event.work.flops,
           total.bytes + event.work.bytes};
  if (state_.events.size() == Profile::State::max_events) return;
  const int thread =
      state_.thread_numbers.try_emplace(std::this_thread::get_id(), state_.thread_numbers.size())
          .first->second;
  state_.events.push_back(
      {&label, thread, event.start - state_.created, duration, event.work.flops, event.work.bytes});
}

}  // namespace weft
