// Times a step of backup workers, and a pass of Sandblaster, with one of eight workers slowed
// tenfold. The workers are in this process, and their computing is emulated by waiting.

#include <weft/cluster.h>
#include <weft/replicas.h>
#include <weft/weft.h>

#include <cstdio>
#include <thread>

#include "timing.h"

using namespace weft;
using namespace std::chrono_literals;

namespace {

constexpr int workers = 8, portions = 64;

Graph with_wait(Graph graph, std::chrono::milliseconds time) {
  define_op(graph, {.schema = "Wait(x: f32) -> (y: f32)",
                    .host = [=](const Tensors& x,
                                const NodeAttrs&) { return std::this_thread::sleep_for(time), x; },
                    .is_pure = false});
  return graph;
}

struct Lab {
  Lab(std::chrono::milliseconds time, int slowdown) {
    Target target{.credentials = {.insecure = true}};
    for (int i = 0; i < workers + 2; ++i) {
      const std::string job = i < workers ? "worker" : "ps";
      servers.emplace_back(
          ServerOptions{.job = job,
                        .task = i % workers,
                        .address = "127.0.0.1:0",
                        .credentials = target.credentials,
                        .threads = 1,
                        .custom_ops = with_wait(Graph(), i == 0 ? slowdown * time : time)});
      target.cluster[job].push_back(servers.back().address());
    }
    session.target = target;
  }

  std::vector<Server> servers;
  SessionOptions session;
};

Replica replica(Graph& graph) {
  if (graph.variables().empty()) with_wait(graph, 0ms);
  const Value x = graph.input("x", f32, {});
  const Variable w = graph.variable("w", {1000}, init::normal());
  return {{x}, sum(square(square(w - reshape(apply("Wait", {x})[0], {1}))))};
}

Tensors feed(std::int64_t number) { return {Tensor::scalar(float(number % portions) / portions)}; }

double step_ms(int backups, int slowdown) {
  const Lab lab(50ms, slowdown);
  SGD sgd;
  BackupWorkers crew(replica, feed, sgd, {backups, lab.session});
  return median_ms(2, [&] { crew.step(); });
}

double pass_ms(int slowdown) {
  const Lab lab(25ms, slowdown);
  Sandblaster sandblaster(replica, feed, {.portions = portions, .session = lab.session});
  const double total = milliseconds_of([&] {
    for (int i = 0; i < 8; ++i) sandblaster.iterate();
  });
  return total / double(sandblaster.evaluations());
}

void row(const char* name, const std::function<double(int slowdown)>& time) {
  const double even = time(1), slowed = time(10);
  std::printf("%-12s %7.1f ms, with a slow worker %7.1f ms: %.2fx\n", name, even, slowed,
              slowed / even);
}

}  // namespace

int main() try {
  row("no backup", [](int slowdown) { return step_ms(0, slowdown); });
  row("one backup", [](int slowdown) { return step_ms(1, slowdown); });
  row("Sandblaster", pass_ms);
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
