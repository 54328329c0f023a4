#include "distributed/step_exchange.h"

namespace weft {
namespace {

// Stands for a resource while its handle passes through a branch or loop on another task.
struct Reference final : Object {
  Reference(std::uint32_t owner, std::uint32_t given) : task(owner), number(given) {}
  const char* kind() const override { return "a resource of another task"; }

  std::uint32_t task;
  std::uint32_t number;
};

}  // namespace

void StepExchange::send(int task, int key, Rendezvous::Parcel parcel) {
  Message message;
  proto::Parcel& label = *message.envelope.mutable_parcel();
  label.set_key(key);
  label.set_is_dead(parcel.is_dead);
  if (!parcel.is_dead) message.tensors = std::move(parcel.tensors);
  for (Tensor& tensor : message.tensors) {
    if (tensor.dtype() == DType::resource) add_reference(std::exchange(tensor, {}), label);
  }
  post_(task, std::move(message));
}

void StepExchange::receive(int key, Receiver receiver) {
  const std::lock_guard lock(mutex_);
  Channel& channel = channels_[key];
  if (channel.parcels.empty()) {
    channel.receiver = std::move(receiver);
  } else {
    receiver(std::move(channel.parcels.front()));
    channel.parcels.pop_front();
  }
}

void StepExchange::forget_receivers() {
  const std::lock_guard lock(mutex_);
  channels_.clear();
}

void StepExchange::deliver(Message message) {
  const proto::Parcel& label = message.envelope.parcel();
  Rendezvous::Parcel parcel{std::move(message.tensors), label.is_dead()};
  const std::lock_guard lock(mutex_);
  int next = 0;
  for (Tensor& tensor : parcel.tensors) {
    if (tensor) continue;
    require(next + 1 < label.handles_size(), "a parcel lacks a tensor");
    tensor = handle_for(label.handles(next), label.handles(next + 1));
    next += 2;
  }
  Channel& channel = channels_[label.key()];
  if (!channel.receiver) return channel.parcels.push_back(std::move(parcel));
  std::exchange(channel.receiver, {})(std::move(parcel));
}

void StepExchange::add_reference(const Tensor& handle, proto::Parcel& parcel) {
  const Object* const object = object_of(handle).get();
  if (const auto* reference = dynamic_cast<const Reference*>(object)) {
    parcel.add_handles(reference->task);
    return parcel.add_handles(reference->number);
  }
  const std::lock_guard lock(mutex_);
  const auto [found, is_new] = numbers_.try_emplace(object, lent_.size());
  if (is_new) lent_.push_back(handle);
  parcel.add_handles(own_task_);
  parcel.add_handles(found->second);
}

Tensor StepExchange::handle_for(std::uint32_t task, std::uint32_t number) const {
  if (task != own_task_)
    return make_handle(DType::resource, std::make_shared<Reference>(task, number));
  require(number < lent_.size(), "a parcel refers to a resource that was never lent");
  return lent_[number];
}

}  // namespace weft
