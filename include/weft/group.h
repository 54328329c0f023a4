#pragma once

// Collectives between the copies of a program, one for each worker. See docs/distributed.md.

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "weft/cluster_config.h"
#include "weft/gradients.h"
#include "weft/optimizers.h"
#include "weft/session.h"

// Declared here so that it is not exported.
namespace weft {
class Membership;
}

#pragma GCC visibility push(default)
namespace weft {

struct GroupOptions {
  // By default, what `find_cluster` gives. With no cluster at all, this process is the only rank.
  std::optional<ClusterConfig> cluster;
  // Keeps to TLS also on loopback, or on a trusted network.
  bool always_encrypt = false;
  // How long to wait for the other ranks to start.
  std::chrono::milliseconds join_timeout = std::chrono::minutes(2);
  // How long a collective waits for a rank that is alive but busy elsewhere.
  std::chrono::milliseconds timeout = std::chrono::minutes(10);
  // Gradients are sent in buckets of about this size, each as soon as it is computed.
  std::int64_t bucket_bytes = 4 << 20;
};

// Every rank adds the same collectives to its graph, in the same order, and runs the same ones in a
// session without a target. If a rank is lost, or a step is stopped during a collective, all
// collectives fail with UNAVAILABLE or ABORTED until `rejoin`.
//
// Copies are handles to the same group. It ends with the last of them and of the graphs that use
// it, and then waits for the other ranks to end.
class Group {
 public:
  // Waits for all ranks. Unless `weft launch` has started this rank's task, it serves as that too.
  explicit Group(GroupOptions options = {});

  int rank() const;
  int size() const;
  // For Graph::device: this rank's among the GPUs of its machine, or empty if there are none.
  std::string device() const;
  bool uses_gloo() const;

  // `x` must have one dtype and shape on all ranks. A gradient through these is that of the sum of
  // all ranks' results, and is itself a collective.

  // The sum over the ranks, of floats, i32 or i64.
  Value all_reduce(const Value& x, Location where = here()) const;
  // Every rank's, along a new first axis.
  Value all_gather(const Value& x, Location where = here()) const;
  // That of `root`.
  Value broadcast(const Value& x, int root = 0, Location where = here()) const;

  // The mean of each over the ranks, sent in buckets while the backward pass goes on.
  Values average_gradients(const Values& gradients, Location where = here()) const;
  // The mean of a gradient of rows: every rank's rows, of which each may have any number.
  SparseRows average_rows(const SparseRows& own, Location where = here()) const;
  // A step down the mean of the ranks' losses, in which a lazy optimiser's tables send only rows.
  // Each session of the graph then starts from the variables of rank 0, so every rank must make
  // one.
  Effect minimize(Optimizer& optimizer, const Value& loss, Location where = here()) const;

  // These two run at once. The second gives every rank the numeric variables of rank 0.
  Tensor broadcast(const Tensor& x) const;
  void broadcast_variables(Session session) const;

  // Forms the group anew with the other ranks, which rejoin too, or have been restarted.
  void rejoin();

 private:
  std::shared_ptr<Membership> membership_;
};

}  // namespace weft
#pragma GCC visibility pop
