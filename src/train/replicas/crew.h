#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "weft/replicas.h"

namespace weft::train {

// Drives replicas that add gradients up on the servers, in rounds. Each has a thread here.
class Crew {
 public:
  struct Member {
    // Copies the servers' weights. Gives a batch's loss, and keeps its gradient. Sends that.
    Step fetch, compute, push;
  };

  // What a round's gradients are of.
  enum class Work {
    portions,  // Each of the feeder's first so many. Idle members race for the unfinished ones.
    batches,   // Whichever new batches are done first.
  };

  // Gives new steps for a member that was lost, or throws if it is not back yet.
  using Recall = std::function<Member(int index)>;

  // `clear` zeroes the servers' sums.
  Crew(std::vector<Member> members, Recall recall, Step clear, Feeder feeder, Work work,
       std::int64_t count);

  // Leaves the sum of `count` gradients on the servers, and gives their mean loss.
  double run_round();
  std::int64_t dropped();
  // The members that have not been lost.
  std::vector<int> living();

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Task {
    std::int64_t round, number;
    bool fetches;
  };
  struct Status {
    std::int64_t round = 0, done_in_round = 0;
    bool is_lost = false;
  };
  struct Portion {
    int runners = 0;
    bool is_counted = false;
  };

  bool has_work(const Status& member) const;
  Task take_work(Status& member);
  bool claim(const Task& task);
  void serve(int index, const std::stop_token& stop);
  void await_return(int index, Lock& lock, const std::stop_token& stop);
  void note_failure(Status& member, bool was_pushing);

  std::vector<Member> members_;
  const Recall recall_;
  const Step clear_;
  const Feeder feeder_;
  const Work work_;
  const std::int64_t count_;
  std::mutex feeding_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Status> statuses_;
  int alive_;
  std::int64_t round_ = 0, next_batch_ = 0, dropped_ = 0;
  // A round closes early if a push fails, since part of it may have been added.
  bool is_open_ = false;
  std::vector<Portion> portions_;
  std::int64_t claimed_ = 0, pushed_ = 0, pushing_ = 0;
  double losses_ = 0;
  std::exception_ptr error_;

  std::vector<std::jthread> threads_;
};

}  // namespace weft::train
