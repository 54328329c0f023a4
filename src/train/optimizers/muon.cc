#include "weft/muon.h"

#include <algorithm>
#include <cmath>

#include "train/optimizers/adam_step.h"
#include "weft/ops/array.h"

namespace weft {
namespace {

// Iterates an odd polynomial of the singular values, which raises small ones fast and leaves all
// between about 0.7 and 1.2. The coefficients are Keller Jordan's.
Value orthogonalized(Value x, bool is_tall, int iterations) {
  constexpr double linear = 3.4445, cubic = -4.7750, quintic = 2.0315, least_norm = 1e-7;
  x = x / maximum(sqrt(sum(square(x))), least_norm);
  for (int i = 0; i < iterations; ++i) {
    // The smaller of the two.
    const Value gram = matmul(x, x, {.transpose_a = is_tall, .transpose_b = !is_tall});
    const Value factor = cubic * gram + quintic * matmul(gram, gram);
    x = linear * x + (is_tall ? matmul(x, factor) : matmul(factor, x));
  }
  return x;
}

}  // namespace

Muon::Muon(MuonOptions options, Location where)
    : UpdateRule("muon", options.learning_rate, UnusedRows::row_by_row),
      options_(std::move(options)) {
  train::check_adam_options(options_, where);
  train::expect_fraction(options_.momentum, "momentum", where);
  train::expect(options_.iterations > 0 && options_.iterations <= 100,
                "iterations must be from 1 to 100", where);
}

Value Muon::change(Update& update) {
  const Shape& shape = update.variable().shape();
  const bool has_axes = shape.is_static() && shape.rank() >= 2 && shape.count() > 0;
  const std::int64_t columns = has_axes ? shape[-1] : 1,
                     rows = has_axes ? shape.count() / columns : 1;
  if (std::min(rows, columns) == 1 || update.is_rows() ||
      !options_.orthogonalized.contains(update.variable()))
    return train::with_decay(train::adam_step(update, options_), update, options_);

  const auto pushed = [&](const Value& velocity) {
    return formulas::with_momentum(velocity, update.gradient(), options_.momentum);
  };
  const Value velocity = update.set_state("velocity", pushed(update.state("velocity")));
  const Value matrix = reshape(options_.nesterov ? pushed(velocity) : velocity, {rows, columns});
  const Value direction = orthogonalized(matrix, rows > columns, options_.iterations);
  // The elements of AdamW's steps have a root mean square of about this, times the rate.
  constexpr double usual_size = 0.2;
  const Value size = update.rate() * (usual_size * std::sqrt(double(std::max(rows, columns))));
  return train::with_decay(reshape(direction, shape.dims()) * size, update, options_);
}

}  // namespace weft
