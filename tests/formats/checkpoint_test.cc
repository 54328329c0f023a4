#include "formats/checkpoint/checkpoint.h"

#include <catch2/catch.hpp>
#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include <set>

#include "core/tensors.h"
#include "formats/checkpoint/table_file.h"
#include "support/scratch_folder.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using namespace std::string_literals;
using Saved = std::vector<TensorToSave>;

std::set<std::string> files_in(const ScratchFolder& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder.path()))
    names.insert(entry.path().filename());
  return names;
}

Saved every_dtype() {
  Saved tensors{{"text", Tensor::of<std::string>({"", "a\0b"s, std::string(300, 'x')})},
                {"complex", Tensor::of<std::complex<float>>({{1, -2}, {3, 4}})},
                {"empty", Tensor(f32, {0, 3})},
                {"scalar", Tensor::scalar(2.5)}};
  for (const DType dtype :
       {f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, c64, c128, boolean}) {
    tensors.push_back({cat(dtype), Tensor::of<int>({0, 1, 7}, {3, 1}).cast(dtype)});
  }
  return tensors;
}

// [[0, 1, 2], [3, 4, 5], [6, 7, 8]] in three parts.
const Saved parts{{"w", Tensor::of<int>({0, 1, 2}, {1, 3}), parse_slice_spec("3 3 0,1:-")},
                  {"w", Tensor::of<int>({3, 6}, {2, 1}), parse_slice_spec("3 3 1,2:0,1")},
                  {"w", Tensor::of<int>({4, 5, 7, 8}, {2, 2}), parse_slice_spec("3 3 1,2:1,2")}};

TEST_CASE("both checkpoint formats keep every dtype") {
  const ScratchFolder folder;
  write_bundle(folder / "bundle", every_dtype());
  write_slice_file(folder / "single", every_dtype());
  const CheckpointReader reader(folder / GENERATE("bundle", "single"));
  CHECK(reader.tensors().size() == every_dtype().size());
  for (const TensorToSave& saved : every_dtype())
    CHECK(identical(reader.read(saved.key), saved.tensor));
  CHECK_THROWS_WITH(reader.read("scalr"), Contains("NOT_FOUND") && Contains("\"scalar\""));
}

TEST_CASE("any slice can be read, however the tensor was partitioned and sharded") {
  const ScratchFolder folder;
  const std::vector<std::string> shards{folder / "a", folder / "b", folder / "c"};
  for (int i = 0; i < 3; ++i) {
    write_bundle(shards[i], {&parts[i], 1});
    write_slice_file(folder / cat("old-", i), {&parts[i], 1});
  }
  CHECK_THROWS_WITH(CheckpointReader(shards[0]).read("w"), Contains("3 of the 9 elements"));
  merge_bundles(shards, folder / "all", any_file);
  CHECK(fs::exists(folder / "all.data-00002-of-00003"));
  CHECK(!fs::exists(folder / "a.index"));

  const CheckpointReader reader(folder / GENERATE("all", "old-?"));
  CHECK(identical(reader.read("w"), Tensor::of<int>({0, 1, 2, 3, 4, 5, 6, 7, 8}, {3, 3})));
  CHECK(identical(reader.read("w", parse_slice_spec("3 3 0,2:0,2")),
                  Tensor::of<int>({0, 1, 3, 4}, {2, 2})));
  CHECK_THROWS_WITH(reader.read("w", parse_slice_spec("4 3 0,2:-")), Contains("[3,3], not [4,3]"));
}

TEST_CASE("a slice's key is in TensorFlow's ordered code") {
  CHECK(slice_key("v", {{0, 64}, {dynamic, 8192}}) == "\0v\0\1\1\2\x80\x7f\xc0\x40\xe0\x20\0"s);
}

TEST_CASE("slices that make no sense are refused") {
  for (const char* text : {"3", "3 3 0,1", "3 2,2", "3 -1,1", "x 0,1", "3 0,1,2", " "}) {
    CHECK_THROWS_AS(parse_slice_spec(text), Error);
  }
  CHECK_THROWS_WITH(check_savable(Saved{parts[0], parts[0]}), Contains("overlap"));
  CHECK_THROWS_WITH(check_savable(Saved{parts[0], {"w", parts[0].tensor}}), Contains("twice"));
  CHECK_THROWS_WITH(check_savable(Saved{{"w", parts[1].tensor, parts[0].spec}}), Contains("[1,3]"));
}

TEST_CASE("an index may be compressed with Snappy") {
  const ScratchFolder folder;
  Saved tensors;
  for (int i = 0; i < 500; ++i)
    tensors.push_back({cat(i, std::string(80, 'k')), Tensor::scalar(i)});
  write_bundle(folder / "c", tensors);

  leveldb::WritableFile* opened = nullptr;
  REQUIRE(leveldb::Env::Default()->NewWritableFile(folder / "packed", &opened).ok());
  const std::unique_ptr<leveldb::WritableFile> file(opened);
  leveldb::TableBuilder builder(leveldb::Options(), opened);
  TableFile(folder / "c.index").scan("", [&](std::string_view key, std::string_view value) {
    builder.Add(std::string(key), std::string(value));
    return true;
  });
  REQUIRE((builder.Finish().ok() && file->Close().ok()));
  REQUIRE(fs::file_size(folder / "packed") < fs::file_size(folder / "c.index") / 2);
  fs::rename(folder / "packed", folder / "c.index");
  CHECK(CheckpointReader(folder / "c").read(tensors[321].key).item<int>() == 321);
}

TEST_CASE("a damaged checkpoint is an error, and never a wrong value") {
  const ScratchFolder folder;
  const Saved tensors{{"a", Tensor::of<float>({1, 2})},
                      {"b", Tensor::of<std::string>({"xy", "z"})}};
  write_bundle(folder / "c", tensors);
  const std::string name = GENERATE("c.index", "c.data-00000-of-00001");
  const std::string good = read_file(folder / name);
  const auto is_caught_or_harmless = [&](const std::string& bytes) {
    folder.write(name, bytes);
    try {
      const CheckpointReader reader(folder / "c");
      return identical(reader.read("a"), tensors[0].tensor) &&
             identical(reader.read("b"), tensors[1].tensor) && name == "c.index";
    } catch (const Error& error) {
      return error.code() == Code::data_loss;
    }
  };
  for (std::size_t i = 0; i < good.size(); ++i) {
    std::string flipped = good;
    flipped[i] ^= 0x81;
    CHECK(is_caught_or_harmless(flipped));
    CHECK(is_caught_or_harmless(good.substr(0, i)));
  }
}

TEST_CASE("an index whose footer asks for terabytes is refused before they are allocated") {
  const ScratchFolder folder;
  write_bundle(folder / "c", Saved{{"a", Tensor::scalar(1)}});
  std::string bytes = read_file(folder / "c.index");
  bytes.replace(bytes.size() - 48, 9, "\1\1\1\xff\xff\xff\xff\xff\x7f");
  folder.write("c.index", bytes);
  CHECK_THROWS_WITH(CheckpointReader(folder / "c"), Contains("it ends in no footer"));
}

TEST_CASE("a checkpoint is whole at every moment of being replaced") {
  const ScratchFolder folder;
  const std::string prefix = folder / "c";
  write_bundle(prefix, Saved{{"v", Tensor::scalar(1)}});
  // The writer is stopped at each file that it is about to touch, in turn.
  for (int allowed = 0;; ++allowed) {
    int left = allowed;
    const FileGuard failing = [&](const std::string& name) -> fs::path {
      require(left-- > 0, "interrupted");
      return name;
    };
    try {
      write_bundle(prefix, Saved{{"v", Tensor::of<int>({2, 3})}}, failing);
      break;
    } catch (const Error&) {
      CHECK_NOTHROW(CheckpointReader(prefix).read("v"));
    }
  }
  write_bundle(prefix, Saved{{"v", Tensor::scalar(4)}});
  CHECK(CheckpointReader(prefix).read("v").item<int>() == 4);
  CHECK(files_in(folder) == std::set<std::string>{"c.index", "c.data-00000-of-00001"});
  remove_bundle(prefix);
  CHECK(files_in(folder).empty());
}

}  // namespace
}  // namespace weft::test
