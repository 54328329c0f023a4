#include "devices/cpu/product/integer_product.h"

#include <algorithm>
#include <bit>

#include "devices/cpu/strided.h"

namespace weft::cpu {
namespace {

Kernel compile_plain_loops(const Site& site) {
  const View a = site.operand(0), b = site.operand(1);
  const Address a_at = site.address(a), b_at = site.address(b), c_at = site.result_address();
  const std::size_t batch_axes = a.dims.size() - 2;
  const int64_t rows = a.dims[batch_axes], depth = a.dims.back(), columns = b.dims.back();
  return {[=](const Frame& frame) {
    parallel_for(
        threads_for(double(a.count()) * double(columns), frame.threads), a.count() / depth,
        [&](int64_t first, int64_t last, int) {
          for (int64_t row = first; row < last; ++row) {
            const int64_t* factors = frame.at<int64_t>(a_at) + offset_of(a, batch_axes + 1, row);
            const int64_t* matrix = frame.at<int64_t>(b_at) + offset_of(b, batch_axes, row / rows);
            int64_t* out = frame.at<int64_t>(c_at) + row * columns;
            std::fill_n(out, columns, 0);
            for (int64_t k = 0; k < depth;
                 ++k, factors += a.strides.back(), matrix += b.strides[batch_axes]) {
              const int64_t factor = *factors, stride = b.strides.back();
              for (int64_t i = 0; i < columns; ++i) out[i] += factor * matrix[i * stride];
            }
          }
        });
  }};
}

// The memory that an operand's elements lie in.
struct Extent {
  Extent(const Site& site, const View& view) {
    for (std::size_t axis = 0; axis < view.dims.size(); ++axis) {
      const int64_t reach = (view.dims[axis] - 1) * view.strides[axis];
      before += std::max<int64_t>(-reach, 0);
      count += std::abs(reach);
    }
    start = site.address(view);
    start.offset -= before * sizeof(int64_t);
  }

  // Gives how many bits the largest has.
  int convert(const Frame& frame, double* to) const {
    const int64_t* from = frame.at<int64_t>(start);
    std::uint64_t bits = 0;
    for (int64_t i = 0; i < count; ++i) {
      bits |= from[i] < 0 ? -from[i] : from[i];
      to[i] = double(from[i]);
    }
    return int(std::bit_width(bits));
  }

  Address start;
  int64_t before = 0, count = 1;
};

}  // namespace

Kernel compile_integer_product(const Site& site) {
  Kernel plain = compile_plain_loops(site);
  const View &a = site.operand(0), &b = site.operand(1);
  const Extent first(site, a), second(site, b);
  if (std::min({a.dims.end()[-2], a.dims.back(), b.dims.back()}) < 8 ||
      first.count + second.count > 4 * (a.count() + b.count()))
    return plain;

  Program program{.input_count = 3};
  Instruction product{Matmul(), {a, b}, {site.result()}};
  for (View* view : {&product.operands[0], &product.operands[1], &product.results[0]}) {
    view->buffer = static_cast<int>(program.buffers.size());
    view->dtype = f64;
    view->offset = view->buffer == 0 ? first.before : view->buffer == 1 ? second.before : 0;
    program.buffers.push_back({.kind = Buffer::Kind::input, .place = program.buffers.size()});
  }
  const Kernel gemm = compile(Site{program, product, site.threads});
  const int spare_bits = 53 - int(std::bit_width(std::uint64_t(a.dims.back())));
  const std::size_t first_bytes = whole_lines(first.count * sizeof(double)),
                    bytes = first_bytes + whole_lines(second.count * sizeof(double));
  const auto run = [=, target = site.result_address(),
                    count = site.result().count()](const Frame& frame) {
    std::byte* const arguments[] = {frame.shared_scratch, frame.shared_scratch + first_bytes,
                                    frame.at(target)};
    if (first.convert(frame, reinterpret_cast<double*>(arguments[0])) +
            second.convert(frame, reinterpret_cast<double*>(arguments[1])) >
        spare_bits)
      return plain.run(frame);
    Frame inner = frame;
    inner.arguments = arguments;
    inner.shared_scratch += bytes;
    gemm.run(inner);
    if (Interruption::is_pending()) return;
    int64_t* const result = frame.at<int64_t>(target);
    for (int64_t i = 0; i < count; ++i) result[i] = int64_t(std::bit_cast<double>(result[i]));
  };
  return {run, bytes + gemm.shared_scratch_bytes, gemm.thread_scratch_bytes};
}

}  // namespace weft::cpu
