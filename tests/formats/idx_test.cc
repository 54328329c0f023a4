#include <catch2/catch.hpp>
#include <zlib.h>

#include "core/tensors.h"
#include "support/scratch_folder.h"
#include "weft/tensor_io.h"

namespace weft::test {
namespace {

using Catch::Contains;
using namespace std::string_literals;

const std::string two_by_three = "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\6"s;

std::string gzipped(const ScratchFolder& folder, const std::string& bytes) {
  gzFile file = gzopen((folder / "gzipped").c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
  return read_file(folder / "gzipped");
}

TEST_CASE("IDX reads the same with gzip or without") {
  const ScratchFolder folder;
  const Tensor expected = Tensor::of<std::uint8_t>({1, 2, 3, 4, 5, 6}, {2, 3});
  CHECK(identical(read_idx(folder.write("plain", two_by_three)), expected));
  CHECK(identical(read_idx(folder.write("packed", gzipped(folder, two_by_three))), expected));
}

TEST_CASE("IDX elements are big-endian") {
  const ScratchFolder folder;
  CHECK(read_idx(folder.write("float", "\0\0\x0D\1\0\0\0\1\x3F\xC0\0\0"s)).item<float>() == 1.5f);
}

TEST_CASE("bad IDX files are refused with the cause") {
  const ScratchFolder folder;
  const auto read = [&](const std::string& bytes) { return read_idx(folder.write("bad", bytes)); };
  CHECK_THROWS_WITH(read_idx(folder / "absent"), Contains("NOT_FOUND") && Contains("absent"));
  CHECK_THROWS_WITH(read("<html>"), Contains("bad\": is not an IDX file"));
  CHECK_THROWS_WITH(read(two_by_three.substr(0, 6)), Contains("cut short in its header"));
  CHECK_THROWS_WITH(read(two_by_three.substr(0, 15)), Contains("cut short in the elements"));
  CHECK_THROWS_WITH(read(two_by_three + "x"), Contains("has more than"));
  CHECK_THROWS_WITH(read("\0\0\x08\2\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"s), Contains("too many"));

  std::string packed = gzipped(folder, two_by_three);
  CHECK_THROWS_WITH(read(packed.substr(0, packed.size() - 6)), Contains("is cut short"));
  packed[packed.size() - 6] ^= 1;
  CHECK_THROWS_WITH(read(packed), Contains("damaged gzip data"));
}

}  // namespace
}  // namespace weft::test
