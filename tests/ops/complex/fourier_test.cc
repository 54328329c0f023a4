// The fast Fourier transforms, against the sums that define them.

#include <catch2/catch.hpp>

#include <numbers>

#include "core/tensors.h"
#include "ops/complex/numbers.h"
#include "ops/driver/compare.h"
#include "weft/ops/complex.h"
#include "weft/ops/math.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

using Z = Complex;

Z turn(int64_t steps, int64_t length) {
  return std::polar(1.0, 2 * std::numbers::pi * double(steps % length) / double(length));
}

// Of the axis so far from the end. The input is cut short, or filled up with zeros, to `length`.
Tensor summed(const Tensor& x, int back, int64_t length, int64_t kept, bool is_inverse) {
  Dims dims = x.shape().dims();
  const int64_t size = std::exchange(dims.end()[-back], kept);
  return tabulate_complex(dims, [&](Dims index) {
    const int64_t k = index.end()[-back];
    Z total;
    for (int64_t j = 0; j < std::min(size, length); ++j) {
      index.end()[-back] = j;
      total += complex_at(x, index) * turn(is_inverse ? j * k : -j * k, length);
    }
    return is_inverse ? total / double(length) : total;
  });
}

Reference complex_transform(int axes, bool is_inverse) {
  return [=](const Tensors& in, const Attrs&) -> Tensors {
    Tensor z = in[0];
    for (int back = 1; back <= axes; ++back)
      z = summed(z, back, z.shape()[-back], z.shape()[-back], is_inverse);
    return {z};
  };
}

Tensors real_transform(const Tensors& in, const Attrs&) {
  Tensor z = in[0];
  const Dims lengths = to_ints(in[1]);
  for (int back = 1; back <= std::ssize(lengths); ++back) {
    const int64_t length = lengths.end()[-back];
    z = summed(z, back, length, back == 1 && length > 0 ? length / 2 + 1 : length, false);
  }
  return {z};
}

// Each frequency of the last axis stands for its negative too.
Tensors inverse_real_transform(const Tensors& in, const Attrs&) {
  const Dims lengths = to_ints(in[1]);
  Tensor z = tabulate_complex(in[0].shape(), [&](const Dims& index) {
    const int64_t twice = 2 * index.back();
    return complex_at(in[0], index) * (twice > lengths.back()                  ? 0.
                                       : twice == 0 || twice == lengths.back() ? 1.
                                                                               : 2.);
  });
  for (int back = 1; back <= std::ssize(lengths); ++back)
    z = summed(z, back, lengths.end()[-back], lengths.end()[-back], true);
  return {z.cast(f64)};
}

const OpCases cases([] {
  const std::vector<std::vector<Dims>> shapes = {
      {{9, 6}, {1}, {2, 0}, {0, 3}, {131}}, {{2, 3, 4}, {5, 1}}, {{2, 3, 2, 5}}};
  // An input's shape, and the lengths.
  const std::vector<std::vector<std::pair<Dims, Dims>>> real_shapes = {
      {{{3, 8}, {8}},
       {{2, 7}, {7}},
       {{2, 9}, {4}},
       {{3}, {10}},
       {{2}, {2}},
       {{2}, {1}},
       {{2, 3}, {0}},
       {{2, 0}, {4}}},
      {{{2, 3, 4}, {3, 4}}, {{5, 2}, {4, 5}}},
      {{{2, 3, 4}, {3, 2, 6}}}};
  const Attrs wide = {{"Treal", f64}, {"Tcomplex", c128}};
  std::vector<OpCase> rows;
  for (int axes = 1; axes <= 3; ++axes) {
    const std::string name = axes == 1 ? "FFT" : cat("FFT", axes, 'D');
    std::vector<Sample> complex, real, inverse_real;
    for (const Dims& shape : shapes[axes - 1]) complex.push_back({{scattered(shape)}});
    for (const auto& [shape, lengths] : real_shapes[axes - 1]) {
      real.push_back({{uniform(shape), ints(lengths)}});
      inverse_real.push_back({{scattered(shape), ints(lengths)}});
    }
    const std::vector<Reject> too_few_axes = {
        {.inputs = {scattered(Dims(axes - 1, 2))}, .message = "rank"}};
    const auto bad_lengths = [&](const Tensor& input) -> std::vector<Reject> {
      return {{{input, ints(Dims(axes, -2))}, wide, "negative"},
              {{input, ints(Dims(axes + 1, 2))}, wide, "fft_length must have the shape"}};
    };
    rows.push_back({name, part_types, complex_transform(axes, false), complex, too_few_axes});
    rows.push_back({'I' + name, part_types, complex_transform(axes, true), complex, too_few_axes});
    rows.push_back({'R' + name, part_types, real_transform, in_both_widths(real, wide),
                    bad_lengths(uniform({2, 2, 2}))});
    rows.push_back({"IR" + name, part_types, inverse_real_transform,
                    in_both_widths(inverse_real, wide), bad_lengths(scattered({2, 2, 2}))});
  }
  return rows;
});

// The greatest error at a few frequencies of each line, over the root of the length.
double error_of(const Tensor& signal, const Tensor& spectrum) {
  const Tensor wide_signal = signal.cast(c128), wide_spectrum = spectrum.cast(c128);
  const Z *const x = wide_signal.data<Z>().data(), *const y = wide_spectrum.data<Z>().data();
  const int64_t length = signal.shape()[1], kept = spectrum.shape()[1];
  double worst = 0;
  for (int64_t line = 0; line < signal.shape()[0]; ++line) {
    for (const int64_t k : {line % kept, (7919 * line + length / 3) % kept, kept - 1}) {
      Z total;
      for (int64_t j = 0; j < length; ++j) total += x[line * length + j] * turn(-j * k, length);
      worst = std::max(worst, std::abs(y[line * kept + k] - total));
    }
  }
  return worst / std::sqrt(length);
}

TEST_CASE("transforms are accurate and reversible at every kind of length") {
  const DType dtype = GENERATE(f32, f64);
  const double tolerance = dtype == f32 ? 5e-6 : 1e-13;
  Graph g;
  const Value z = g.input("z", dtype == f32 ? c64 : c128, {dynamic, dynamic});
  const Value length = expand_dims(size_of(z, 1), 0), x = real_part(z);
  const Value spectrum = fft(z), half = rfft(x, length);
  const StepSpec spec{{z}, {spectrum, ifft(spectrum), half, irfft(half, length)}};
  const Step step = Session(g, {.threads = 3}).prepare(spec);
  const Step alone = Session(g, {.threads = 1}).prepare(spec);
  Dims lengths = {131,     262,  400,  441,     127 * 113, 1009, 2 * 1009,
                  61 * 59, 4096, 6000, 67 * 64, 1 << 15,   10007};
  for (int64_t size = 1; size <= 130; ++size) lengths.push_back(size);
  for (const int64_t size : lengths) {
    for (const int64_t lines : {1, size < 10000 ? 19 : 4}) {
      INFO(lines << " lines of " << size << " in " << name_of(dtype));
      const Tensor signal = scattered({lines, size}, 1).cast(z.dtype());
      const Tensors results = step({signal}), serial = alone({signal});
      CHECK(error_of(signal, results[0]) < tolerance);
      CHECK_NOTHROW(require_close(results[1], signal, tolerance, "the inverse"));
      CHECK(error_of(signal.cast(dtype), results[2]) < tolerance);
      CHECK_NOTHROW(require_close(results[3], signal.cast(dtype), tolerance, "the real inverse"));
      CHECK(std::ranges::equal(results, serial, identical));
    }
  }
}

TEST_CASE("a transform of two axes is that of the rows and then of the columns") {
  const auto [rows, columns] = GENERATE(std::pair(96, 2), std::pair(131, 21), std::pair(131, 2),
                                        std::pair(3000, 9), std::pair(64, 64));
  Graph g;
  const Value z = g.constant(scattered({3, rows, columns}));
  const Value by_lines = transpose(fft(transpose(fft(z), {0, 2, 1})), {0, 2, 1});
  const Tensors results = Session(g).run({.fetches = {fft(z, 2), by_lines, ifft(by_lines, 2), z}});
  CHECK_NOTHROW(require_close(results[0], results[1], 1e-11, "the transform"));
  CHECK_NOTHROW(require_close(results[2], results[3], 1e-11, "the inverse"));
}

TEST_CASE("a NaN stays in its own line") {
  const Tensor signal = uniform({16, 64}).cast(f32);
  signal.data<float>()[64 * 5] = NAN;
  Graph g;
  const Tensor spectrum = Session(g).run({.fetches = {rfft(g.constant(signal), {64})}})[0];
  for (int64_t line = 0; line < 16; ++line)
    CHECK(std::isnan(complex_at(spectrum, {line, 3}).real()) == (line == 5));
}

TEST_CASE("a transform has one to three axes") {
  Graph g;
  const Value z = g.constant(scattered({2, 2, 2, 2}));
  CHECK_THROWS_WITH(fft(z, 4), Catch::Contains("1, 2 or 3 axes, got 4"));
  CHECK_THROWS_WITH(irfft(z, Dims{}), Catch::Contains("1, 2 or 3 axes, got 0"));
  CHECK_THROWS_WITH(fft(cast(real_part(z), i32)),
                    Catch::Contains("must be complex_types, got i32"));
}

}  // namespace
}  // namespace weft::testing
