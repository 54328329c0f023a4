#include "train/data/batcher.h"

#include <algorithm>

#include "train/settings.h"

namespace weft::train {

using std::int64_t;

bool Batcher::read_chunk() {
  chunk_ = reader_();
  next_in_chunk_ = 0;
  if (chunk_.empty()) return false;
  expect(chunk_.size() == source_.columns.size(),
         "the reader gave " + std::to_string(chunk_.size()) + " tensors for " +
             std::to_string(source_.columns.size()) + " columns",
         {});
  for (std::size_t i = 0; i < chunk_.size(); ++i) {
    const Column& column = source_.columns[i];
    Dims dims = column.shape.dims();
    dims.insert(dims.begin(), chunk_[0].shape().rank() > 0 ? chunk_[0].shape()[0] : 1);
    expect(chunk_[i].dtype() == column.dtype && chunk_[i].shape() == Shape(dims),
           "the column \"" + column.name + "\" should be " + type_text(column.dtype, dims) +
               ", but the reader gave " + type_text(chunk_[i].dtype(), chunk_[i].shape()),
           {});
  }
  return true;
}

// Adds this shard's next example to the pool.
bool Batcher::read_row() {
  do {
    while (!is_drained_ && (chunk_.empty() || next_in_chunk_ == chunk_[0].shape()[0]))
      is_drained_ = !read_chunk();
    if (is_drained_) return false;
    ++next_in_chunk_;
  } while (seen_++ % options_.shards != options_.shard);

  Row& row = pool_.emplace_back();
  for (const Tensor& column : chunk_) {
    const auto own = [&](auto all) {
      const std::size_t size = all.size() / column.shape()[0];
      return all.subspan((next_in_chunk_ - 1) * size, size);
    };
    if (column.dtype() == DType::string) {
      for (const std::string& text : own(column.data<std::string>())) row.strings.push_back(text);
    } else {
      const std::span<std::byte> bytes = own(column.bytes());
      row.bytes.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
  }
  return true;
}

std::vector<Batcher::Row> Batcher::draw_rows(const std::stop_token& stop) {
  std::vector<Row> rows;
  while (std::ssize(rows) < options_.size) {
    while (std::ssize(pool_) < std::max<int64_t>(options_.shuffle, 1) && !stop.stop_requested() &&
           read_row())
      continue;
    if (pool_.empty()) break;
    std::swap(pool_.front(), pool_[random_() % pool_.size()]);
    rows.push_back(std::move(pool_.front()));
    pool_.pop_front();
  }
  return rows;
}

Tensors Batcher::assemble(std::vector<Row> rows) const {
  Tensors batch;
  std::size_t first_byte = 0, first_string = 0;
  for (const Column& column : source_.columns) {
    Dims dims = column.shape.dims();
    dims.insert(dims.begin(), std::ssize(rows));
    const Tensor& tensor = batch.emplace_back(column.dtype, dims);
    const std::size_t count = column.shape.count();
    if (column.dtype == DType::string) {
      auto next = tensor.data<std::string>().begin();
      for (Row& row : rows)
        next =
            std::copy_n(std::make_move_iterator(row.strings.begin() + first_string), count, next);
      first_string += count;
    } else {
      const std::size_t size = count * size_of(column.dtype);
      auto* next = reinterpret_cast<char*>(tensor.bytes().data());
      for (const Row& row : rows) next = std::copy_n(row.bytes.data() + first_byte, size, next);
      first_byte += size;
    }
  }
  return batch;
}

void Batcher::end_epoch() {
  const int64_t length = batch_ - first_of_epoch_;
  expect(length > 0 || options_.epochs > 0,
         "the source's " + std::to_string(seen_) + " examples give shard " +
             std::to_string(options_.shard) + " no batch, so it cannot be repeated",
         {});
  // Every epoch has as many batches, so whole ones need not be read to be skipped.
  const int64_t skipped =
      length > 0 ? std::max<int64_t>(options_.first - batch_, 0) / length : options_.epochs;
  epoch_ += 1 + skipped;
  first_of_epoch_ = batch_ += skipped * length;
  reader_ = {};
}

Tensors Batcher::next(const std::stop_token& stop) {
  while (!stop.stop_requested() && (options_.epochs == 0 || epoch_ < options_.epochs)) {
    if (!reader_) {
      reader_ = source_.open();
      is_drained_ = false;
      seen_ = 0;
      std::seed_seq seeds{options_.seed, options_.seed >> 32, std::uint64_t(epoch_),
                          std::uint64_t(options_.shard)};
      random_.seed(seeds);
    }
    std::vector<Row> rows = draw_rows(stop);
    if (std::ssize(rows) < (options_.drop_remainder ? options_.size : 1)) {
      end_epoch();
    } else if (batch_++ >= options_.first) {
      return assemble(std::move(rows));
    }
  }
  return {};
}

}  // namespace weft::train
