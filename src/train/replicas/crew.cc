#include "train/replicas/crew.h"

#include <algorithm>
#include <utility>

namespace weft::train {

Crew::Crew(std::vector<Member> members, Recall recall, Step clear, Feeder feeder, Work work,
           std::int64_t count)
    : members_(std::move(members)),
      recall_(std::move(recall)),
      clear_(std::move(clear)),
      feeder_(std::move(feeder)),
      work_(work),
      count_(count),
      statuses_(members_.size()),
      alive_(static_cast<int>(members_.size())) {
  for (int i = 0; i < std::ssize(members_); ++i)
    threads_.emplace_back([this, i](const std::stop_token& stop) { serve(i, stop); });
}

double Crew::run_round() {
  for (;;) {
    clear_();
    Lock lock(mutex_);
    ++round_;
    portions_.assign(work_ == Work::portions ? count_ : 0, {});
    claimed_ = pushed_ = 0;
    losses_ = 0;
    is_open_ = !error_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !is_open_ && pushing_ == 0; });
    if (error_) std::rethrow_exception(alive_ > 0 ? std::exchange(error_, {}) : error_);
    if (pushed_ == count_) return losses_ / double(count_);
  }
}

std::int64_t Crew::dropped() {
  const Lock lock(mutex_);
  return dropped_;
}

std::vector<int> Crew::living() {
  const Lock lock(mutex_);
  std::vector<int> indices;
  for (int i = 0; i < std::ssize(statuses_); ++i) {
    if (!statuses_[i].is_lost) indices.push_back(i);
  }
  return indices;
}

bool Crew::has_work(const Status& member) const {
  if (!is_open_ || claimed_ == count_) return false;
  // A batch more than is needed would only make this member late for the next round.
  return work_ == Work::portions || member.round < round_ || member.done_in_round * alive_ < count_;
}

Crew::Task Crew::take_work(Status& member) {
  const bool is_new_round = std::exchange(member.round, round_) != round_;
  member.done_in_round = is_new_round ? 1 : member.done_in_round + 1;
  if (work_ == Work::batches) return {round_, next_batch_++, is_new_round};
  const auto neediest = std::ranges::min_element(portions_, {}, [](const Portion& portion) {
    return std::pair(portion.is_counted, portion.runners);
  });
  ++neediest->runners;
  return {round_, neediest - portions_.begin(), is_new_round};
}

// Whether the task's gradient is still wanted. If so, no other can take its place.
bool Crew::claim(const Task& task) {
  const bool counts =
      is_open_ && task.round == round_ && claimed_ < count_ &&
      (work_ == Work::batches || !std::exchange(portions_[task.number].is_counted, true));
  ++(counts ? claimed_ : dropped_);
  return counts;
}

void Crew::serve(int index, const std::stop_token& stop) {
  const Member& member = members_[index];
  Status& status = statuses_[index];
  Lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return has_work(status); }) && !stop.stop_requested()) {
    const Task task = take_work(status);
    bool pushes = false;
    lock.unlock();
    try {
      if (task.fetches) member.fetch({}, {.stop = stop});
      Lock feeding(feeding_);
      const Tensors feeds = feeder_(task.number);
      feeding.unlock();
      const double loss = member.compute(feeds, {.stop = stop})[0].item<double>();
      lock.lock();
      if (!(pushes = claim(task))) continue;
      ++pushing_;
      lock.unlock();
      member.push();
      lock.lock();
      losses_ += loss;
      if (++pushed_ == count_) is_open_ = false;
    } catch (...) {
      lock.lock();
      note_failure(status, pushes);
    }
    pushing_ -= pushes;
    if (!is_open_ || status.is_lost) changed_.notify_all();
    if (status.is_lost) await_return(index, lock, stop);
  }
}

void Crew::await_return(int index, Lock& lock, const std::stop_token& stop) {
  constexpr std::chrono::milliseconds pause(250);
  while (!changed_.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
    lock.unlock();
    try {
      members_[index] = recall_(index);
    } catch (const std::exception&) {
      lock.lock();
      continue;
    }
    lock.lock();
    statuses_[index] = {};
    // With none left, the error was kept for every round.
    if (alive_++ == 0) error_ = {};
    return;
  }
}

void Crew::note_failure(Status& member, bool was_pushing) {
  try {
    throw;
  } catch (const Error& error) {
    member.is_lost = error.code() == Code::unavailable || error.code() == Code::aborted;
  } catch (...) {
    member.is_lost = false;
  }
  alive_ -= member.is_lost;
  if (!member.is_lost || alive_ == 0) error_ = std::current_exception();
  if (error_ || was_pushing) is_open_ = false;
}

}  // namespace weft::train
