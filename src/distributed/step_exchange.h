#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "distributed/wire.h"
#include "runtime/environment/remote.h"

namespace weft {

// One step's parcels on one task. It may exist before the step starts there. Thread-safe.
class StepExchange final : public Exchange {
 public:
  // Addresses a parcel to the same step on that task, and sends it. It throws if it cannot.
  using Post = std::function<void(int task, Message message)>;

  StepExchange(int own_task, Post post) : own_task_(own_task), post_(std::move(post)) {}

  void send(int task, int key, Rendezvous::Parcel parcel) override;
  void receive(int key, Receiver receiver) override;
  void forget_receivers() override;

  // Takes a parcel from another task.
  void deliver(Message message);

 private:
  struct Channel {
    std::deque<Rendezvous::Parcel> parcels;
    Receiver receiver;
  };

  void add_reference(const Tensor& handle, proto::Parcel& parcel);
  Tensor handle_for(std::uint32_t task, std::uint32_t number) const;

  const std::uint32_t own_task_;
  const Post post_;
  std::mutex mutex_;
  std::unordered_map<int, Channel> channels_;
  // This task's resources that others hold references to, and their numbers.
  Tensors lent_;
  std::unordered_map<const Object*, std::uint32_t> numbers_;
};

}  // namespace weft
