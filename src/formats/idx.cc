// IDX: two zero bytes, a byte for the type, a byte for the rank, the sizes as 32-bit integers,
// then the elements. Everything is big-endian.

#include <array>

#include "core/dims.h"
#include "core/tensors.h"
#include "formats/byte_stream.h"
#include "formats/bytes.h"
#include "formats/files.h"
#include "weft/sources.h"
#include "weft/tensor_io.h"

namespace weft {
namespace {

DType dtype_for(const std::array<std::uint8_t, 4>& magic) {
  switch (magic[0] == 0 && magic[1] == 0 ? magic[2] : 0) {
    case 0x08: return u8;
    case 0x09: return i8;
    case 0x0B: return i16;
    case 0x0C: return i32;
    case 0x0D: return f32;
    case 0x0E: return f64;
    default: fail(Code::invalid_argument, "is not an IDX file");
  }
}

Tensor read_elements(ByteStream& file, DType dtype, const Shape& shape, std::string_view what) {
  // Memory that is never touched costs nothing, so sizes that lie do no harm.
  Tensor tensor = uninitialized(dtype, shape);
  if (!file.fill(tensor.bytes())) fail(Code::data_loss, "is cut short in ", what);
  swap_byte_order(tensor.bytes(), size_of(dtype));
  return tensor;
}

struct IdxFile {
  explicit IdxFile(const std::filesystem::path& path) : stream(path) {
    naming_file(path, [&] {
      std::array<std::uint8_t, 4> magic{};
      require(stream.fill(std::as_writable_bytes(std::span(magic))), "is not an IDX file");
      dtype = dtype_for(magic);
      shape = to_ints(read_elements(stream, u32, {magic[3]}, "its header"));
    });
  }

  Tensor read(const Shape& part) {
    return read_elements(stream, dtype, part, cat("the elements of ", dtype, shape));
  }
  void require_end() {
    if (!stream.read(1).empty())
      fail(Code::data_loss, "has more than the elements of ", dtype, shape);
  }

  ByteStream stream;
  DType dtype = u8;
  Shape shape;
};

}  // namespace

Tensor read_idx(const std::filesystem::path& path) {
  IdxFile file(path);
  return naming_file(path, [&] {
    Tensor tensor = file.read(file.shape);
    file.require_end();
    return tensor;
  });
}

Source idx_source(const std::filesystem::path& path) {
  require_rereadable(path);
  const IdxFile header(path);
  require(header.shape.rank() > 0, quote(path.native()), " holds a scalar, which has no rows");
  const auto open = [path]() -> Reader {
    return [path, file = IdxFile(path), done = int64_t{0}]() mutable {
      return naming_file(path, [&]() -> Tensors {
        Dims dims = file.shape.dims();
        dims[0] =
            std::min(file.shape[0] - done, rows_per_chunk(product(dims, 1), size_of(file.dtype)));
        done += dims[0];
        if (dims[0] > 0) return {file.read(dims)};
        file.require_end();
        return {};
      });
    };
  };
  return {{{path.filename(), header.dtype, subrange(header.shape.dims(), 1)}}, open};
}

}  // namespace weft
