#pragma once

// A task's part of a profile, on its way to the client.

#include "proto/weft/cluster.pb.h"
#include "runtime/profile/profiler.h"

namespace weft {

inline void write_profile(const Profile& profile, proto::StepProfile& message) {
  for (const TimedWork& timed : StepProfiler::events_of(profile)) {
    proto::StepProfile::Event& event = *message.add_events();
    event.set_node(timed.node);
    event.set_device(timed.device);
    event.set_work(timed.work.name);
    event.set_flops(timed.work.flops);
    event.set_bytes(timed.work.bytes);
    event.set_start_ns(timed.start.count());
    event.set_duration_ns(timed.duration.count());
  }
}

inline void read_profile(const proto::StepProfile& message, const std::string& task,
                         StepProfiler& profiler) {
  for (const proto::StepProfile::Event& event : message.events()) {
    Work work(event.work());
    work.flops = event.flops();
    work.bytes = event.bytes();
    profiler.add({event.node(),
                  event.device().starts_with(task) ? event.device() : task + event.device(), work,
                  std::chrono::nanoseconds(event.start_ns()),
                  std::chrono::nanoseconds(event.duration_ns())});
  }
}

}  // namespace weft
