// IDX: two zero bytes, a byte for the type, a byte for the rank, the sizes as 32-bit integers,
// then the elements. Everything is big-endian.

#include <zlib.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "core/dims.h"
#include "core/tensors.h"
#include "formats/bytes.h"
#include "formats/files.h"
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

// Whether there were that many bytes.
bool read_fully(gzFile file, std::span<std::byte> bytes) {
  const std::size_t count = gzfread(bytes.data(), 1, bytes.size(), file);
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_ERRNO) fail(Code::invalid_argument, std::generic_category().message(errno));
  if (status == Z_BUF_ERROR) fail(Code::data_loss, "is cut short");
  if (status != Z_OK) fail(Code::data_loss, "has damaged gzip data");
  return count == bytes.size();
}

Tensor read_content(gzFile file) {
  std::array<std::uint8_t, 4> magic{};
  require(read_fully(file, std::as_writable_bytes(std::span(magic))), "is not an IDX file");
  const DType dtype = dtype_for(magic);

  const auto read_tensor = [&](DType type, const Shape& shape, std::string_view what) {
    // Memory that is never touched costs nothing, so sizes that lie do no harm.
    Tensor tensor = uninitialized(type, shape);
    if (!read_fully(file, tensor.bytes())) fail(Code::data_loss, "is cut short in ", what);
    swap_byte_order(tensor.bytes(), size_of(type));
    return tensor;
  };
  const Shape shape(to_ints(read_tensor(u32, {magic[3]}, "its header")));
  Tensor tensor = read_tensor(dtype, shape, cat("the elements of ", dtype, shape));
  // Reaching the end is also what makes zlib check the checksum.
  if (std::byte extra[1]; read_fully(file, extra)) {
    fail(Code::data_loss, "has more than the elements of ", dtype, shape);
  }
  return tensor;
}

}  // namespace

Tensor read_idx(const std::filesystem::path& path) {
  // zlib passes a file that is not compressed through as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) fail_on_file("read", path, errno);
  return naming_file(path, [&] { return read_content(file.get()); });
}

}  // namespace weft
