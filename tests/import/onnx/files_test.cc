// Reading and writing ONNX files, sound or not.

#include <catch2/catch.hpp>

#include <fstream>
#include <future>
#include <numeric>

#include "import/onnx/file.h"
#include "support/elements.h"
#include "support/onnx_text.h"
#include "support/scratch_folder.h"
#include "weft/weft.h"

namespace weft::test::onnx {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

std::string only(const std::string& tensor) { return model(tensor + output("w")); }

std::string external(std::string_view location, std::string_view more = "") {
  return only(initializer(
      "w", {2},
      cat("is_external: true external { key: 'location' value: ", quote(location), " } ", more)));
}

const std::string two_floats("\0\0\x80\x3f\0\0\0\x40", 8);

Numbers weights_of(const fs::path& path) { return numbers_in(Model(path)({}).at("w")); }

TEST_CASE("a tensor's elements may be listed, raw, packed or sparse") {
  const ScratchFolder folder;
  const auto read = [&](const std::string& tensor) {
    return weights_of(folder.write("m.onnx", only(tensor)));
  };
  CHECK(read(initializer("w", {2}, "floats: [1, 2]")) == Numbers{1, 2});
  CHECK(read(initializer("w", {2}, R"(raw: '\0\0\x80\x3f\0\0\0\x40')")) == Numbers{1, 2});
  CHECK(read(initializer("w", {2}, "int32s: [15360, 49152]", 10)) == Numbers{1, -2});
  CHECK(read(initializer("w", {3}, R"(raw: '\x7f\x08')", 22)) == Numbers{-1, 7, -8});
  CHECK(read(initializer("w", {2}, R"(raw: '\x7e\x81')", 17)) == Numbers{448, -0x1p-9});
  CHECK(read("sparse_initializers { dims: [2, 2] values { name: 'w' dims: 1 element_type: 1 "
             "floats: 5 } "
             "indices { dims: [1, 2] element_type: 7 int64s: [1, 0] } }") == Numbers{0, 0, 5, 0});

  CHECK_THROWS_WITH(read(initializer("w", {3}, "floats: [1, 2]")),
                    Contains("\"w\"") && Contains("8 bytes"));
  CHECK_THROWS_WITH(read(initializer("w", {1LL << 40}, "raw: 'abcd'")), Contains("has 4 bytes"));
  CHECK_THROWS_WITH(read(initializer("w", {-1}, "")), Contains("negative size"));
  CHECK_THROWS_WITH(
      read("sparse_initializers { dims: 1000000000000 values { name: 'w' dims: 0 element_type: 1 } "
           "indices { dims: 0 element_type: 7 } }"),
      Contains("RESOURCE_EXHAUSTED"));
}

TEST_CASE("an ONNX file is known by its content or its name in any case") {
  const ScratchFolder folder;
  const std::string bytes = only(initializer("w", {1}, "floats: 3"));
  for (const char* name : {"m.ONNX", "m.pb", "model"})
    CHECK(weights_of(folder.write(name, bytes)) == Numbers{3});
  CHECK_THROWS_WITH(Model(folder.write("cut.onnx", bytes.substr(0, bytes.size() - 9))),
                    Contains("cut.onnx") && Contains("cut short"));
  CHECK_THROWS_WITH(Model(folder.write("lfs.onnx", "version https://git-lfs.github.com/spec/v1\n")),
                    Contains("Git LFS"));
  CHECK_THROWS_WITH(Model(folder.write("empty.onnx", "")), Contains("is empty"));
  CHECK_THROWS_WITH(Model(folder / "absent.onnx"), Contains("NOT_FOUND"));
}

TEST_CASE("external data comes only from the model's folder") {
  const ScratchFolder folder;
  fs::create_directories(folder / "model/data");
  folder.write("secret", two_floats);
  folder.write("model/data/w", "1234" + two_floats);
  const auto read = [&](const std::string& bytes) {
    return weights_of(folder.write("model/m.onnx", bytes));
  };
  CHECK(read(external("data/w", "external { key: 'offset' value: '4' }")) == Numbers{1, 2});
  CHECK_THROWS_WITH(read(external("data/w", "external { key: 'offset' value: '5' }")),
                    Contains("DATA_LOSS"));
  CHECK_THROWS_WITH(read(external("data/w", "external { key: 'length' value: '12' }")),
                    Contains("has 12 bytes"));
  CHECK_THROWS_WITH(read(external("absent")), Contains("NOT_FOUND") && Contains("absent"));

  fs::create_symlink(folder / "secret", folder / "model/link");
  for (const std::string& location :
       {std::string("../secret"), (folder / "secret").string(), std::string("link")})
    CHECK_THROWS_WITH(read(external(location)), Contains("PERMISSION_DENIED"));
}

TEST_CASE("fields of any length and at any offset are read whole") {
  const ScratchFolder folder;
  for (const int64_t count : {1, 4'000, 4'090, 4'096, 30'000}) {
    std::string list, nodes;
    for (int64_t i = 0; i < count; ++i) list += cat("floats: ", i, ' ');
    for (int i = 0; i < 1000; ++i) nodes += node("Identity", {cat('w', i)}, {cat('w', i + 1)});
    Numbers expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    const std::string bytes =
        only(initializer("w0", {count}, list) + nodes + node("Identity", {"w1000"}, {"w"}));
    CHECK(weights_of(folder.write("m.onnx", bytes)) == expected);
  }
}

// A model that looks up rows of a table of 12 MB, in which each element is its own position.
struct LargeTable {
  static constexpr int64_t rows = 10'000, width = 301;

  explicit LargeTable(const std::string& more = "") {
    std::vector<float> elements(rows * width);
    std::iota(elements.begin(), elements.end(), 0.0F);
    folder.write("data", "odd" + std::string(as_text(std::as_bytes(std::span(elements)))));
    folder.write("m.onnx",
                 model(input("ids", {dynamic}, longs) +
                       initializer("table", {rows, width},
                                   "is_external: true external { key: 'location' value: 'data' } "
                                   "external { key: 'offset' value: '3' }") +
                       node("Gather", {"table", "ids"}, {"y"}) + output("y") + more));
  }

  static bool gives_rows(const Model& model, const Dims& ids) {
    Numbers expected;
    for (const int64_t id : ids) {
      for (int64_t i = 0; i < width; ++i)
        expected.push_back(double((id + rows) % rows * width + i));
    }
    return numbers_in(model({{"ids", Tensor::of(ids)}}).at("y")) == expected;
  }

  const ScratchFolder folder;
  const fs::path path = folder / "m.onnx";
};

TEST_CASE_METHOD(LargeTable, "callers look up any rows of an external table at once") {
  const Model model(path);
  std::vector<std::future<bool>> callers;
  for (int64_t i = 0; i < 4; ++i)
    callers.push_back(
        std::async(std::launch::async, gives_rows, model, Dims{0, 3, -1, i, 5000 + i, 3}));
  for (std::future<bool>& caller : callers) CHECK(caller.get());
  CHECK(gives_rows(model, {}));
  CHECK_THROWS_WITH(gives_rows(model, {rows}), Contains("10000"));
}

TEST_CASE_METHOD(LargeTable, "an external table outlives the renaming or removal of its file") {
  const Model model(path);
  SECTION("replaced") { replace_file(folder / "data", "other"); }
  SECTION("removed") { fs::remove(folder / "data"); }
  CHECK(gives_rows(model, {7, rows - 1}));
  model.save(folder / "again.onnx");
  CHECK(gives_rows(Model(folder / "again.onnx"), {8, rows - 2}));
}

TEST_CASE_METHOD(LargeTable, "rows that were overwritten before they were read are an error") {
  const Model model(path);
  CHECK(gives_rows(model, {5000}));
  const std::string original = read_file(folder / "data");
  const auto overwrite = [&](const std::string& bytes) { std::ofstream(folder / "data") << bytes; };
  for (const std::string& bytes : {std::string(), std::string(original.size(), 'x')}) {
    overwrite(bytes);
    CHECK(gives_rows(model, {5000}));
    CHECK_THROWS_WITH(gives_rows(model, {9000}), Contains("DATA_LOSS") && Contains("/data\""));
    CHECK_THROWS_WITH(model.save(folder / "again.onnx"), Contains("DATA_LOSS"));
  }
  overwrite(original);
  CHECK(gives_rows(model, {9000}));
}

TEST_CASE_METHOD(LargeTable, "an external table that is trained is read whole") {
  const Model model(path, {.trainable = {"*"}});
  fs::resize_file(folder / "data", 0);
  CHECK(gives_rows(model, {0, 9000}));
}

TEST_CASE("an external table may also be a product's weights, or be fetched") {
  const LargeTable files(
      node("Gemm", {"y", "table"}, {"scores"}, attribute("transB", "integer: 1")) +
      output("scores"));
  const Model model(files.path);
  const Tensor scores = model({{"ids", Tensor::of(Dims{0})}}).at("scores");
  double expected = 0;
  for (int64_t i = 0; i < LargeTable::width; ++i) expected += double(i * (LargeTable::width + i));
  CHECK(scores.data<float>()[1] == Approx(expected));
  const Tensor table = model.session().run({.fetches = {model.graph().value("table")}})[0];
  CHECK(table.data<float>().back() == float(table.count() - 1));
  CHECK(LargeTable::gives_rows(model, {9000}));
}

TEST_CASE("a model and its data may both be links into one store") {
  const ScratchFolder folder;
  for (const char* name : {"store", "snapshot"}) fs::create_directory(folder / name);
  fs::create_symlink(folder.write("store/1", external("w")), folder / "snapshot/m.onnx");
  fs::create_symlink(folder.write("store/2", two_floats), folder / "snapshot/w");
  CHECK(weights_of(folder / "snapshot/m.onnx") == Numbers{1, 2});
}

TEST_CASE(
    "weights that are too large for one file go beside it, and replace those of the last save") {
  const ScratchFolder folder;
  weft::onnx::File file = weft::onnx::read_onnx(folder.write(
      "m.onnx", only(initializer("w", {512}, "raw: '" + std::string(2048, 'a') + "'"))));
  const auto file_count = [&] { return std::distance(fs::directory_iterator(folder.path()), {}); };
  for (const float value : {1.0F, 2.0F}) {
    std::ranges::fill(file.weights[0].data<float>(), value);
    weft::onnx::write_onnx(file, folder / "m.onnx", 1000);
    CHECK(fs::file_size(folder / "m.onnx") < 1000);
    CHECK(file_count() == 2);
    CHECK(weights_of(folder / "m.onnx") == Numbers(512, value));
  }
  weft::onnx::write_onnx(file, folder / "m.onnx");
  CHECK(file_count() == 1);
}

}  // namespace
}  // namespace weft::test::onnx
