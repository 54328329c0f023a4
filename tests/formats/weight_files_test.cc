#include "formats/weight_files.h"

#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "support/scratch_folder.h"

namespace weft::test {
namespace {

using Catch::Contains;
using namespace std::string_literals;

std::string safetensors_bytes(const std::string& header, const std::string& data) {
  return cat(as_text(Tensor::scalar(header.size()).bytes()), header, data);
}

TEST_CASE("safetensors and .npz keep names, dtypes and shapes") {
  const ScratchFolder folder;
  std::map<std::string, Tensor> tensors{{"a/b:0 é", Tensor::scalar(1.5f)},
                                        {"none", Tensor(i8, {2, 0})}};
  for (const DType dtype : {f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, c64, boolean}) {
    tensors[cat(dtype)] = Tensor::of<int>({0, 1, 7}, {1, 3}).cast(dtype);
  }
  write_safetensors(folder / "w.safetensors", tensors);
  write_npz(folder / "w.npz", tensors);
  for (const TensorReaders& readers :
       {open_safetensors(folder / "w.safetensors"), open_npz(folder / "w.npz")}) {
    CHECK(readers.size() == tensors.size());
    for (const auto& [key, tensor] : tensors) CHECK(identical(readers.at(key)(), tensor));
  }
  write_safetensors(folder / "w.safetensors", {});
  write_npz(folder / "w.npz", {});
  CHECK(open_safetensors(folder / "w.safetensors").empty());
  CHECK(open_npz(folder / "w.npz").empty());
}

TEST_CASE("safetensors has the bytes that its specification gives") {
  const ScratchFolder folder;
  write_safetensors(folder / "w", {{"x", Tensor::of<float>({1, -2}).cast(bf16)}});
  CHECK(read_file(folder / "w") ==
        safetensors_bytes(R"({"x":{"data_offsets":[0,4],"dtype":"BF16","shape":[2]}} )",
                          "\x80\x3f\0\xc0"s));
  CHECK_THROWS_WITH(write_safetensors(folder / "w", {{"s", Tensor::scalar("a"s)}}),
                    Contains(".npz"));
}

TEST_CASE("a bad safetensors file is refused") {
  const ScratchFolder folder;
  const auto read = [&](const std::string& entry) {
    const std::string header = R"({"__metadata__": {"by": "me"}, "x": )" + entry + "}";
    return open_safetensors(folder.write("bad", safetensors_bytes(header, "\1\2\3"))).at("x")();
  };
  CHECK(read(R"({"dtype": "I16", "shape": [], "data_offsets": [1, 3]})").item<short>() == 0x302);
  CHECK_THROWS_WITH(read(R"({"dtype": "U8", "shape": [4], "data_offsets": [0, 4]})"),
                    Contains("cut short"));
  CHECK_THROWS_WITH(read(R"({"dtype": "U8", "shape": [2], "data_offsets": [0, 3]})"),
                    Contains("does not fit"));
  CHECK_THROWS_WITH(read(R"({"dtype": "U8", "shape": [-1], "data_offsets": [0, 3]})"),
                    Contains("\"shape\""));
  CHECK_THROWS_WITH(read(R"({"dtype": "F8_E5M2", "shape": [3], "data_offsets": [0, 3]})"),
                    Contains("UNIMPLEMENTED"));
  CHECK_THROWS_WITH(read("7"), Contains("\"dtype\""));
  CHECK_THROWS_WITH(read("{"), Contains("JSON"));
  CHECK_THROWS_WITH(open_safetensors(folder.write("text", "some other file")),
                    Contains("not a safetensors"));
}

TEST_CASE("a bad .npz file is refused") {
  const ScratchFolder folder;
  write_npz(folder / "w.npz", {{"x", Tensor::scalar("marker"s)}});
  std::string bytes = read_file(folder / "w.npz");
  CHECK_THROWS_WITH(open_npz(folder.write("short", bytes.substr(0, 100))), Contains("DATA_LOSS"));
  bytes[bytes.find("marker")] = 'M';
  CHECK_THROWS_WITH(open_npz(folder.write("flipped", bytes)).at("x")(), Contains("CRC"));
  CHECK_THROWS_WITH(open_npz(folder.write("text", "some other file")), Contains("numpy.savez"));
  CHECK_THROWS_WITH(open_npz(folder / "absent"), Contains("NOT_FOUND"));
}

}  // namespace
}  // namespace weft::test
