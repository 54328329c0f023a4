#pragma once

// What ops on the elements of string tensors share.

#include <absl/functional/function_ref.h>

#include <functional>
#include <string>
#include <string_view>

#include "graph/op/host_call.h"

namespace weft {

inline std::span<std::string> strings_of(const Tensor& tensor) {
  return tensor.data<std::string>();
}

// Calls `visit` with each string of input 0 and its position, on any of the op's threads.
void for_each_string(const HostCall& op,
                     absl::FunctionRef<void(const std::string&, int64_t)> visit);

// Output 0, for an op that makes a string of each string of input 0.
Tensors map_strings(const HostCall& op, const std::function<std::string(const std::string&)>& map);

// Where element number `flat` of a view with those sizes and strides lies.
int64_t strided_offset(int64_t flat, const Dims& sizes, const Dims& strides);

// Whether a byte of UTF-8 is other than the first of its character.
constexpr bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

// Throws unless the input called `name` cuts `count` elements into rows.
void require_row_splits(std::string_view name, const Dims& splits, int64_t count);

// Quoted for a message, and cut short if it is long.
std::string excerpt(std::string_view text);

// Stores the number that `text` spells in a tensor of 32- or 64-bit numbers. False if it spells
// none that fits. White space around it is ignored.
bool parse_number(std::string_view text, const Tensor& into, int64_t index);

}  // namespace weft
