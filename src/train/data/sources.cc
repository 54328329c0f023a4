// Sources that are made from tensors, or from other sources.

#include "weft/sources.h"

#include <algorithm>
#include <utility>

#include "train/settings.h"

namespace weft {
namespace {

using std::int64_t;

// A reader, and what it has given that has not been passed on.
struct Strand {
  int64_t available() {
    while (rest.empty() || rest[0].shape()[0] == 0) {
      if ((rest = read()).empty()) return 0;
    }
    return rest[0].shape()[0];
  }

  Reader read;
  Tensors rest;
};

Tensors read_together(std::vector<Strand>& strands) {
  std::vector<int64_t> counts;
  for (Strand& strand : strands) counts.push_back(strand.available());
  const auto [count, most] = std::ranges::minmax(counts);
  if (most == 0) return {};
  train::expect(count > 0,
                "zipped source " + std::to_string(std::ranges::find(counts, 0) - counts.begin()) +
                    " has fewer examples than another",
                {});
  Tensors columns;
  for (Strand& strand : strands) {
    for (Tensor& rest : strand.rest) {
      columns.push_back(rest.rows(0, count));
      rest = rest.rows(count, rest.shape()[0] - count);
    }
  }
  return columns;
}

}  // namespace

Source tensor_source(Tensors columns) {
  train::expect(!columns.empty(), "a source needs a column", {});
  Source source;
  for (const Tensor& column : columns) {
    const Dims& dims = column.shape().dims();
    train::expect(!dims.empty() && dims[0] == columns[0].shape()[0],
                  "a source's tensors must have equally many rows, got " +
                      to_string(columns[0].shape()) + " and " + to_string(column.shape()),
                  {});
    source.columns.push_back({std::to_string(source.columns.size()), column.dtype(),
                              Dims(dims.begin() + 1, dims.end())});
  }
  source.open = [columns] {
    return [rest = columns]() mutable { return std::exchange(rest, {}); };
  };
  return source;
}

Source zip(std::vector<Source> sources) {
  train::expect(!sources.empty(), "there must be a source to zip", {});
  Source zipped;
  for (const Source& source : sources)
    zipped.columns.insert(zipped.columns.end(), source.columns.begin(), source.columns.end());
  zipped.open = [sources] {
    std::vector<Strand> strands;
    for (const Source& source : sources) strands.push_back({source.open()});
    return [strands]() mutable { return read_together(strands); };
  };
  return zipped;
}

}  // namespace weft
