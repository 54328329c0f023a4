#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "weft/tensor.h"

namespace weft {

// Where each _Send of one run of a function meets its _Recv. Either may come first, and neither
// waits. It belongs to one thread.
class Rendezvous {
 public:
  struct Parcel {
    // None for an edge that only orders.
    Tensors tensors;
    bool is_dead = false;
  };
  using Receiver = std::function<void(Parcel parcel)>;

  explicit Rendezvous(int key_count) : channels_(key_count) {}

  // Once both have been called, the key can be used again.
  void send(int key, Parcel parcel) {
    channels_[key].parcel = std::move(parcel);
    hand_over(key);
  }
  void receive(int key, Receiver receiver) {
    channels_[key].receiver = std::move(receiver);
    hand_over(key);
  }

 private:
  struct Channel {
    std::optional<Parcel> parcel;
    Receiver receiver;
  };

  void hand_over(int key) {
    if (!channels_[key].parcel || !channels_[key].receiver) return;
    Channel met = std::move(channels_[key]);
    channels_[key] = {};
    met.receiver(std::move(*met.parcel));
  }

  std::vector<Channel> channels_;
};

}  // namespace weft
