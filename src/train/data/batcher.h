#pragma once

#include <deque>
#include <random>
#include <stop_token>

#include "weft/batches.h"

namespace weft::train {

// Shards, shuffles and batches a source's examples, for one thread at a time.
class Batcher {
 public:
  Batcher(Source source, BatchOptions options)
      : source_(std::move(source)), options_(std::move(options)) {}

  // From `options.first` on. No tensors at the end, or once it is stopped.
  Tensors next(const std::stop_token& stop);

 private:
  // One example: the bytes of its numbers, and its strings.
  struct Row {
    std::string bytes;
    std::vector<std::string> strings;
  };

  bool read_chunk();
  bool read_row();
  std::vector<Row> draw_rows(const std::stop_token& stop);
  Tensors assemble(std::vector<Row> rows) const;
  void end_epoch();

  Source source_;
  BatchOptions options_;
  // Empty between epochs.
  Reader reader_;
  bool is_drained_ = false;
  Tensors chunk_;
  std::int64_t next_in_chunk_ = 0, seen_ = 0;
  std::deque<Row> pool_;
  std::mt19937_64 random_;
  std::int64_t epoch_ = 0, batch_ = 0, first_of_epoch_ = 0;
};

}  // namespace weft::train
