#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "distributed/collectives/local_links.h"
#include "distributed/collectives/roster.h"

namespace weft {

// Messages between the ranks of one generation, through a queue on each one's task, and so over the
// cluster's own transport. Each rank watches the task before it in the ring, and passes a failure
// on to the one after. Thread-safe.
class Mesh {
 public:
  Mesh(const Ranks& ranks, std::int64_t generation, std::chrono::milliseconds timeout);
  ~Mesh();

  const Ranks& ranks() const { return ranks_; }

  // For ranks on one machine, all of which call it: later messages go over local sockets.
  void link_locally();

  // Returns once the bytes are on their way. Messages with one tag must have one sender.
  void send(int rank, std::uint32_t tag, std::span<std::byte> bytes);
  // The next message with the tag, as u8.
  Tensor receive(std::uint32_t tag);

  // Counts a collective, so that it fails at once if a rank has left without running it.
  void begin_collective();
  // Waits for the others to leave too, since they may yet need this task.
  void leave();

  // From now on, every call on every rank throws the first such error.
  void break_off(const Error& error);
  // Asked to stop when that happens.
  std::stop_token broken() const { return broken_.get_token(); }
  // That error, if it comes within `patience`.
  std::optional<Error> failure(std::chrono::milliseconds patience = {});

 private:
  // Beside the tags.
  static constexpr std::int64_t alarm = -1, farewell = -2;

  void post(int rank, std::int64_t tag, std::span<std::byte> bytes, const RunOptions& options);
  void deliver(std::uint32_t tag, Tensor bytes);
  void sort_mail(const Step& dequeue);
  void watch(const Step& wait_forever);
  void check_departures();

  const Ranks ranks_;
  const std::chrono::milliseconds timeout_;
  Graph graph_;
  Session session_;
  StepSpec message_;
  Effects enqueues_;
  std::mutex preparing_;
  std::vector<std::optional<Step>> senders_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<std::uint32_t, Tensor> inbox_;
  std::optional<Error> failure_;
  std::int64_t collectives_ = 0;
  // For each rank that has left, how many collectives it had begun.
  std::map<int, std::int64_t> departed_;
  std::stop_source broken_;
  std::unique_ptr<LocalLinks> local_;
  // Each rank's, once all are known.
  std::vector<std::string> invitations_;
  std::jthread sorter_;
  std::jthread watcher_;
};

}  // namespace weft
