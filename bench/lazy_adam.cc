// Prints the time and the traffic of a step of lazy Adam, as its table grows: in one process, and
// with the table on a parameter server. The tasks are in this process, and talk over loopback.

#include <linux/tcp.h>
#include <netinet/in.h>
#include <weft/cluster.h>
#include <weft/parameter_servers.h>
#include <weft/weft.h>

#include <cstdio>
#include <random>

#include "timing.h"

using namespace weft;

constexpr int batch = 4096, width = 32;

// By all the TCP sockets of this process.
double bytes_received() {
  double total = 0;
  for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd")) {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (getsockopt(std::stoi(file.path().filename()), IPPROTO_TCP, TCP_INFO, &info, &size) == 0)
      total += double(info.tcpi_bytes_received);
  }
  return total;
}

void measure(int rows, const SessionOptions& options) {
  Graph g;
  const Value ids = g.input("ids", i32, {batch});
  const Variable table = g.variable("table", {rows, width}, init::normal());
  const Effect update = Adam({.lazy = true}).minimize(mean(square(gather(table, ids) - 1)));
  if (options.target) place_on_parameter_servers(g, 1);
  const Step step = Session(g, options).prepare({{ids}, {}, {update}});

  std::mt19937 random;
  std::vector<double> times;
  const auto take_steps = [&](int count) {
    for (times.clear(); std::ssize(times) < count;) {
      const Tensor drawn(i32, {batch});
      for (int& id : drawn.data<int>()) id = int(random() % rows);
      times.push_back(milliseconds_of([&] { step({drawn}); }));
    }
  };
  constexpr int steps = 300;
  take_steps(steps / 10);
  const double before = bytes_received();
  take_steps(steps);
  std::printf("%9d rows, %-12s %7.3f ms %8.1f KiB\n", rows,
              options.target ? "on a server:" : "one process:", median(times),
              (bytes_received() - before) / steps / 1024);
}

int main() try {
  Target target{.credentials = {.insecure = true}};
  std::vector<Server> servers;
  for (const char* job : {"ps", "worker"}) {
    servers.emplace_back(
        ServerOptions{.job = job, .address = "127.0.0.1:0", .credentials = target.credentials});
    target.cluster[job].push_back(servers.back().address());
  }
  for (const SessionOptions& options : {SessionOptions{}, SessionOptions{.target = target}}) {
    for (const int rows : {20'000, 200'000, 2'000'000}) measure(rows, options);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
