#include "distributed/wire.h"

#include <bit>
#include <cstring>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "formats/proto_file.h"
#include "formats/tensor_proto.h"

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little, "elements travel as they are in memory");

constexpr std::size_t max_envelope_bytes = std::size_t{1} << 30;
// Copying less than this is cheaper than keeping track of it.
constexpr std::size_t min_shared_bytes = 4096;

Tensor packed_strings(const Tensor& tensor) {
  const std::span<const std::string> strings = tensor.data<std::string>();
  std::size_t text_start = strings.size() * sizeof(std::uint64_t), size = text_start;
  for (const std::string& text : strings) size += text.size();
  Tensor packed = uninitialized(u8, {static_cast<std::int64_t>(size)});
  std::byte* const bytes = packed.bytes().data();
  for (std::size_t i = 0; i < strings.size(); ++i) {
    const std::uint64_t length = strings[i].size();
    std::memcpy(bytes + i * sizeof length, &length, sizeof length);
    std::memcpy(bytes + text_start, strings[i].data(), length);
    text_start += length;
  }
  return packed;
}

Tensor unpacked_strings(std::span<const std::byte> bytes, const Shape& shape) {
  const auto count = static_cast<std::size_t>(shape.count());
  require(count <= bytes.size() / sizeof(std::uint64_t), "too few bytes for ", count, " strings");
  Tensor tensor(DType::string, shape);
  const std::span<std::string> strings = tensor.data<std::string>();
  std::span<const std::byte> text = bytes.subspan(count * sizeof(std::uint64_t));
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t length = 0;
    std::memcpy(&length, bytes.data() + i * sizeof length, sizeof length);
    require(length <= text.size(), "a string is longer than its tensor");
    strings[i].assign(reinterpret_cast<const char*>(text.data()), length);
    text = text.subspan(length);
  }
  return tensor;
}

Shape shape_in(const proto::TensorHeader& header) {
  Shape shape(Dims(header.dims().begin(), header.dims().end()));
  require(shape.is_static(), "a tensor needs every size, got ", shape);
  return shape;
}

}  // namespace

std::vector<SharedBytes> encode(Message message) {
  for (Tensor& tensor : message.tensors) {
    proto::TensorHeader& header = *message.envelope.add_tensors();
    if (!tensor) continue;
    if (is_handle(tensor.dtype()))
      fail(Code::unimplemented, "a ", tensor.dtype(), " cannot leave its process");
    header.set_dtype(to_proto(tensor.dtype()));
    for (const std::int64_t size : tensor.shape().dims()) header.add_dims(size);
    if (tensor.dtype() != DType::string) continue;
    tensor = packed_strings(tensor);
    header.set_string_bytes(tensor.count());
  }
  const std::size_t size = message.envelope.ByteSizeLong();
  if (size > max_envelope_bytes)
    fail(Code::resource_exhausted, "a message has ", size, " bytes besides its tensors");

  const auto length = static_cast<std::uint32_t>(size);
  std::string small(reinterpret_cast<const char*>(&length), sizeof length);
  // It fails only for a size that was refused above.
  std::ignore = message.envelope.AppendToString(&small);
  std::vector<SharedBytes> pieces;
  const auto flush = [&] {
    if (small.empty()) return;
    const auto owner = std::make_shared<const std::string>(std::exchange(small, {}));
    pieces.push_back({std::as_bytes(std::span(*owner)), owner});
  };
  for (Tensor& tensor : message.tensors) {
    if (!tensor) continue;
    const std::span<const std::byte> bytes = tensor.bytes();
    if (bytes.size() < min_shared_bytes) {
      small.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    } else {
      flush();
      pieces.push_back({bytes, std::make_shared<const Tensor>(std::move(tensor))});
    }
  }
  flush();
  return pieces;
}

void Decoder::feed(std::span<const std::byte> bytes, const std::function<void(Message)>& deliver) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), missing_.size());
    std::memcpy(missing_.data(), bytes.data(), count);
    bytes = bytes.subspan(count);
    missing_ = missing_.subspan(count);
    while (missing_.empty()) {
      if (finish_part()) deliver(std::exchange(message_, {}));
    }
  }
}

void Decoder::expect_length() {
  part_ = Part::length;
  missing_ = std::as_writable_bytes(std::span(&length_, 1));
}

void Decoder::expect_buffer(Part part, std::size_t size) {
  require(size <= std::size_t{INT64_MAX}, "a tensor cannot have ", size, " bytes");
  part_ = part;
  buffer_ = uninitialized(u8, {static_cast<std::int64_t>(size)});
  missing_ = buffer_.bytes();
}

bool Decoder::finish_part() {
  Tensors& tensors = message_.tensors;
  const auto& headers = message_.envelope.tensors();
  if (part_ == Part::length) {
    require(length_ <= max_envelope_bytes, "an envelope cannot have ", length_, " bytes");
    expect_buffer(Part::envelope, length_);
    return false;
  }
  if (part_ == Part::envelope) {
    require(parse_binary_proto({reinterpret_cast<const char*>(buffer_.bytes().data()), length_},
                               message_.envelope),
            "an envelope is damaged");
  } else if (part_ == Part::strings) {
    const Shape shape = shape_in(headers[static_cast<int>(tensors.size())]);
    tensors.push_back(unpacked_strings(buffer_.bytes(), shape));
  } else if (tensors.back() && tensors.back().dtype() == boolean) {
    for (std::byte& byte : tensors.back().bytes()) byte = std::byte{byte != std::byte{0}};
  }
  buffer_ = {};

  if (std::ssize(tensors) == headers.size()) {
    message_.envelope.clear_tensors();
    expect_length();
    return true;
  }
  const proto::TensorHeader& header = headers[static_cast<int>(tensors.size())];
  part_ = Part::elements;
  if (header.dtype() == proto::DT_INVALID) {
    tensors.emplace_back();
  } else if (header.dtype() == proto::DT_STRING) {
    expect_buffer(Part::strings, header.string_bytes());
  } else {
    const DType dtype = supported_dtype(header.dtype());
    require(is_bytes(dtype), "a message cannot carry a ", dtype);
    missing_ = tensors.emplace_back(uninitialized(dtype, shape_in(header))).bytes();
  }
  return false;
}

void set_failure(proto::Envelope& envelope, const Error& error) {
  proto::Failure& failure = *envelope.mutable_failure();
  failure.set_code(static_cast<int>(error.code()));
  failure.set_message(error.message());
  failure.set_node(error.node());
}

Error error_of(const proto::Failure& failure) {
  return {code_numbered(failure.code()), failure.message(), failure.node()};
}

}  // namespace weft
