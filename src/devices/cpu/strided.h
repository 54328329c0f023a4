#pragma once

// Moving elements by their size alone.

#include <cstring>

#include "program/ir/view.h"

namespace weft::cpu {

// Calls `visitor(T{})` with the unsigned integer of 1, 2, 4 or 8 bytes.
template <class Visitor>
decltype(auto) visit_size(std::size_t bytes, Visitor visitor) {
  switch (bytes) {
    case 1: return visitor(std::uint8_t{});
    case 2: return visitor(std::uint16_t{});
    case 4: return visitor(std::uint32_t{});
    default: return visitor(std::uint64_t{});
  }
}

// Calls `visitor` with a function (to, from) that copies this many bytes. For a few, that is two
// moves which may overlap, since a call would cost more.
template <class Visitor>
void visit_run(std::size_t bytes, Visitor visitor) {
  const auto in_two = [&]<std::size_t size>() {
    visitor([last = bytes - size](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, size);
      std::memcpy(to + last, from + last, size);
    });
  };
  const auto in_one = [&]<std::size_t size>() {
    visitor([](std::byte* to, const std::byte* from) { std::memcpy(to, from, size); });
  };
  if (bytes == 1) return in_one.template operator()<1>();
  if (bytes == 4) return in_one.template operator()<4>();
  if (bytes == 8) return in_one.template operator()<8>();
  if (bytes < 4) return in_two.template operator()<2>();
  if (bytes < 8) return in_two.template operator()<4>();
  if (bytes < 16) return in_two.template operator()<8>();
  if (bytes <= 32) return in_two.template operator()<16>();
  if (bytes <= 64) return in_two.template operator()<32>();
  if (bytes <= 128) return in_two.template operator()<64>();
  visitor([bytes](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
}

// Of a matrix, in elements.
struct Strides {
  int64_t row;
  int64_t column;
};

void copy_matrix(const void* from, Strides from_strides, void* to, Strides to_strides, int64_t rows,
                 int64_t columns, std::size_t element_bytes);

// The offset, in elements, of a position that counts through the view's first `axes` axes.
inline int64_t offset_of(const View& view, std::size_t axes, int64_t position) {
  int64_t offset = 0;
  for (; axes > 1; --axes) {
    offset += position % view.dims[axes - 1] * view.strides[axes - 1];
    position /= view.dims[axes - 1];
  }
  return axes == 0 ? 0 : offset + position * view.strides[0];
}

// Copies elements [first, first + count) of a view that starts at `start`.
void read_elements(const View& view, std::size_t element_bytes, const std::byte* start,
                   int64_t first, int64_t count, std::byte* to);

// One element for each run of `inner`, if the view repeats it along that.
std::optional<View> one_for_each_run(const View& view, int64_t inner);

}  // namespace weft::cpu
