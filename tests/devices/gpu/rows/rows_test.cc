// This program is linked with the tests of every op family, to run their rows on a GPU: the
// stand-in, or with WEFT_TEST_GPU=real the machine's own.

#include <catch2/catch.hpp>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "core/dtypes.h"
#include "devices/gpu/codegen/compiler.h"
#include "devices/gpu/host_runner.h"
#include "devices/gpu/stand_in/stand_in.h"
#include "graph/registry.h"
#include "ops/builtin.h"
#include "ops/driver/catalog.h"
#include "ops/driver/trial.h"
#include "runtime/session_access.h"

namespace weft::testing {
namespace {

using Job = std::pair<std::string, std::function<void()>>;

const Mode gpu_mode{
    "on a GPU", Entry::static_shape, Entry::constant, {.threads = 1, .device = "gpu"}};

bool is_set(const char* variable, std::string_view value) {
  const char* const found = std::getenv(variable);
  return found && found == value;
}

// Gives the failures. Many at once, so that their kernels share runs of the host's compiler.
std::string run_jobs(const std::vector<Job>& jobs, unsigned thread_count) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::string failures;
  const auto work = [&] {
    for (std::size_t i = next++; i < jobs.size(); i = next++) {
      try {
        jobs[i].second();
      } catch (...) {
        const std::lock_guard lock(mutex);
        failures += cat(jobs[i].first, ": ", current_error().message(), '\n');
      }
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < thread_count) threads.emplace_back(work);
  threads.clear();
  return failures;
}

void forbid_fallback(const Trial& trial) {
  const Subject subject(trial.call, gpu_mode);
  const Step step =
      Session(subject.graph, subject.options).prepare({subject.placeholders, subject.outputs});
  for (const Node& node : step_graph(step).nodes) {
    const bool has_numbers = std::ranges::all_of(node.outputs, is_plain, &TensorType::dtype) &&
                             std::ranges::all_of(node.inputs, [](const Output& input) {
                               return is_plain(input.type().dtype);
                             });
    require(!node.is(trial.row.op) || !has_numbers || node.is("Const") ||
                node.device.find("GPU") != std::string::npos,
            "it was placed on ", node.device);
  }
}

void add_jobs(const OpCase& row, std::vector<Job>& jobs) {
  for (std::size_t i = 0; i < row.samples.size(); ++i) {
    const Sample& sample = row.samples[i];
    for (const DType dtype : dtypes_of(row, sample)) {
      jobs.emplace_back(cat(row.op, ", sample ", i, " in ", dtype), [&, dtype] {
        const Trial trial(row, sample, dtype);
        forbid_fallback(trial);
        check_values(trial, gpu_mode);
      });
    }
  }
  for (std::size_t i = 0; i < row.rejects.size(); ++i)
    jobs.emplace_back(cat(row.op, ", reject ", i),
                      [&, i] { check_refusal(row, row.rejects[i], gpu_mode); });
}

std::vector<Job> compilations(const std::vector<gpu::KernelSource>& kernels) {
  constexpr std::size_t batch = 100;
  std::vector<Job> jobs;
  for (std::size_t first = 0; first < kernels.size(); first += batch) {
    const std::string source = gpu::module_source(
        std::span(kernels).subspan(first, std::min(batch, kernels.size() - first)));
    for (const int architecture : {80, 90}) {
      jobs.emplace_back(cat("kernels from ", first, " for sm_", architecture),
                        [=] { gpu::compile_module(source, architecture, gpu::Effort::least); });
    }
  }
  return jobs;
}

TEST_CASE("ops match their rows on a GPU", "[gpu]") {
  const bool is_real = is_set("WEFT_TEST_GPU", "real");
  if (!is_real) use_stand_in();
  std::vector<Job> jobs;
  for (const auto& [op, rows] : rows_by_op()) {
    if (!builtin_ops().get(op).def.lower) continue;
    for (const OpCase& row : rows) add_jobs(row, jobs);
  }
  const unsigned cores = std::max(std::thread::hardware_concurrency(), 1U);
  CHECK(run_jobs(jobs, is_real ? cores : 128) == "");
  WARN(jobs.size() << " samples and rejects ran on " << (is_real ? "a real GPU" : "the stand-in"));
  if (is_real) return;
  CHECK(take_violations() == "");
  CHECK(stand_in_usage() == StandInUsage());

  const std::vector<gpu::KernelSource> kernels = loaded_host_kernels();
  CHECK(run_jobs(compilations(kernels), cores) == "");
  WARN(kernels.size() << " kernels were compiled by NVRTC");
}

}  // namespace
}  // namespace weft::testing
