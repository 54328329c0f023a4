#pragma once

// Messages as a stream of bytes: a 32-bit length, the envelope, then each tensor's elements.

#include <deque>
#include <functional>
#include <memory>
#include <span>

#include "network/network.h"
#include "proto/weft/cluster.pb.h"
#include "weft/error.h"
#include "weft/tensor.h"

namespace weft {

// Peers with different numbers refuse each other.
inline constexpr int protocol_version = 2;

struct Message {
  proto::Envelope envelope;
  // Some may be empty. None is a handle.
  Tensors tensors;
};

// Large tensors are shared, not copied.
std::vector<SharedBytes> encode(Message message);

// Takes the stream in pieces of any size, and copies elements straight into their tensors.
class Decoder {
 public:
  Decoder() { expect_length(); }
  Decoder(const Decoder&) = delete;

  // Throws if the stream is malformed. It is of no more use then.
  void feed(std::span<const std::byte> bytes, const std::function<void(Message)>& deliver);

 private:
  enum class Part { length, envelope, elements, strings };

  void expect_length();
  void expect_buffer(Part part, std::size_t size);
  // Says whether the message is whole.
  bool finish_part();

  Part part_;
  // What is left to fill of the part.
  std::span<std::byte> missing_;
  std::uint32_t length_ = 0;
  Tensor buffer_;
  Message message_;
};

void set_failure(proto::Envelope& envelope, const Error& error);
Error error_of(const proto::Failure& failure);

}  // namespace weft
