#pragma once

// What weft itself does with tensors, beyond the public class.

#include <cstdint>
#include <memory>

#include "weft/tensor.h"

namespace weft {

// Every allocation starts on a cache line.
inline constexpr std::size_t memory_alignment = 64;

// Uninitialised memory. Throws RESOURCE_EXHAUSTED if there is not enough.
std::shared_ptr<void> allocate_bytes(std::size_t bytes);

// A tensor whose numbers or bools the caller is about to write.
Tensor uninitialized(DType dtype, Shape shape);

// The same, with memory behind it for `grown` to use.
Tensor uninitialized_with_room(DType dtype, Shape shape);
// A larger tensor that starts with the elements of a unique one, in place. Empty if it has no room.
Tensor grown(const Tensor& tensor, const Shape& shape);
// A tensor of which only the dtype and the shape may be used.
Tensor without_elements(DType dtype, Shape shape);

// Whether nothing else can see the elements, so that they may be changed in place or kept.
bool is_unique(const Tensor& tensor);
// `tensor` if it is unique, otherwise a copy. State takes its tensors through this.
Tensor unshared(Tensor tensor);

// Copies `count` elements of any dtype between flat positions.
void copy_elements(const Tensor& from, std::int64_t from_start, const Tensor& to,
                   std::int64_t to_start, std::int64_t count);

// Throws unless a caller's tensor can take a result of this type.
void require_destination(const Tensor& destination, DType dtype, const Shape& shape);
// Copies all the elements, unless they are the same memory.
void write_over(const Tensor& destination, const Tensor& value);

// The elements of an integer tensor.
Dims to_ints(const Tensor& tensor);

// The same dtype, shape and bits.
bool identical(const Tensor& a, const Tensor& b);

// The length of all its strings together; 0 for any other dtype.
std::size_t text_bytes(const Tensor& tensor);

// Such as "f32[2,3]".
std::string type_text(const Tensor& tensor);

}  // namespace weft
