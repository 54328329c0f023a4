#include <algorithm>

#include "core/dtypes.h"
#include "core/text.h"
#include "distributed/collectives/algorithms.h"

namespace weft {
namespace {

template <class T>
void add(void* sum, const void* a, const void* b, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i)
    static_cast<T*>(sum)[i] = static_cast<const T*>(a)[i] + static_cast<const T*>(b)[i];
}

class Ring final : public Algorithms {
 public:
  explicit Ring(Mesh& mesh) : mesh_(mesh), ranks_(mesh.ranks()) {}

  // Each part is summed once as it goes round, and then handed round, so all ranks get equal bits.
  void all_reduce(const Tensor& x, const Tensor& sum, std::uint32_t tag) override {
    for (int64_t piece = 0; piece < pieces_of(x); ++piece) {
      for (int step = 0; step < ranks_.size() - 1; ++step) {
        mesh_.send(ranks_.after(1), tag, part(step == 0 ? x : sum, -1 - step, piece));
        const std::span own = part(x, -2 - step, piece);
        const Tensor arrived = receive(tag, own.size());
        adder_for(x.dtype())(part(sum, -2 - step, piece).data(), own.data(), arrived.bytes().data(),
                             own.size() / size_of(x.dtype()));
      }
      hand_round(sum, piece, tag);
    }
  }

  void all_gather(const Tensor& all, std::uint32_t tag) override {
    for (int64_t piece = 0; piece < pieces_of(all); ++piece) hand_round(all, piece, tag);
  }

  // Down a binary tree, under a tag of its own since the sender is not the ring's.
  void broadcast(const Tensor& x, int root, std::uint32_t tag) override {
    const int position = ranks_.after(-root);
    if (position > 0) receive_into(x.bytes(), ~tag);
    for (const int child : {2 * position + 1, 2 * position + 2}) {
      if (child < ranks_.size()) mesh_.send((root + child) % ranks_.size(), ~tag, x.bytes());
    }
  }

 private:
  // A piece stays in the cache through the transport's copies, and its memory is used again.
  int64_t pieces_of(const Tensor& x) const {
    constexpr int64_t piece_bytes = 2 << 20;
    return std::ssize(x.bytes()) / ranks_.size() / piece_bytes + 1;
  }

  // A piece of the share of the rank that is `distance` further round.
  std::span<std::byte> part(const Tensor& x, int distance, int64_t piece) const {
    const int rank = ranks_.after(distance);
    const int64_t first = x.count() * rank / ranks_.size(),
                  count = x.count() * (rank + 1) / ranks_.size() - first;
    const auto start = [&](int64_t number) {
      return (first + count * number / pieces_of(x)) * size_of(x.dtype());
    };
    return x.bytes().subspan(start(piece), start(piece + 1) - start(piece));
  }

  void hand_round(const Tensor& all, int64_t piece, std::uint32_t tag) {
    for (int step = 0; step < ranks_.size() - 1; ++step) {
      mesh_.send(ranks_.after(1), tag, part(all, -step, piece));
      receive_into(part(all, -1 - step, piece), tag);
    }
  }

  Tensor receive(std::uint32_t tag, std::size_t size) {
    Tensor message = mesh_.receive(tag);
    if (message.bytes().size() != size) fail(Code::aborted, "the ranks are out of step");
    return message;
  }

  void receive_into(std::span<std::byte> bytes, std::uint32_t tag) {
    const Tensor message = receive(tag, bytes.size());
    std::copy_n(message.bytes().data(), bytes.size(), bytes.data());
  }

  Mesh& mesh_;
  const Ranks& ranks_;
};

}  // namespace

Adder adder_for(DType dtype) {
  return dtype == f32   ? add<float>
         : dtype == f64 ? add<double>
         : dtype == i32 ? add<std::uint32_t>
                        : add<std::uint64_t>;
}

std::unique_ptr<Algorithms> make_ring_algorithms(Mesh& mesh) {
  return std::make_unique<Ring>(mesh);
}

}  // namespace weft
