#include "core/file_access.h"

#include <catch2/catch.hpp>

#include "support/scratch_folder.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

// A folder to read, one to write, and one whose name only starts like the first's.
struct Folders {
  Folders() {
    for (const char* name : {"model", "out", "model2"}) fs::create_directory(root / name);
  }
  fs::path read(std::string_view name) const { return access.for_reading((root / name).string()); }
  fs::path write(std::string_view name) const { return access.for_writing((root / name).string()); }

  test::ScratchFolder scratch;
  fs::path root = fs::canonical(scratch.path());
  FileAccess access{{root / "model/"}, {root / "out"}};
};

const auto denied = Contains("PERMISSION_DENIED");

TEST_CASE_METHOD(Folders, "a graph reads and writes under its folders") {
  CHECK(read("model/assets/../words.txt") == root / "model/words.txt");
  CHECK(read("out/a") == root / "out/a");
  CHECK(write("out/new/a") == root / "out/new/a");
  CHECK(access.for_reading(fs::relative(root / "model/a").string()) == root / "model/a");
}

TEST_CASE_METHOD(Folders, "a graph is refused other paths, and told how to allow them") {
  CHECK_THROWS_WITH(write("model/a"), denied && Contains("--allow-write"));
  CHECK_THROWS_WITH(read("model2/a"), denied && Contains("--allow-read"));
  CHECK_THROWS_WITH(read("model/../model2/a"), denied);
  CHECK_THROWS_WITH(read("model/absent/../../a"), denied);
  CHECK_THROWS_WITH(read(std::string_view("model/a\0b", 9)), Contains("NUL"));
  CHECK_THROWS_AS(access.for_reading(""), Error);
  CHECK_THROWS_WITH(FileAccess({}, {}).for_reading((root / "model/a").string()), denied);
}

TEST_CASE_METHOD(Folders, "a link counts as the path that it leads to") {
  fs::create_directory_symlink(root / "model2", root / "out/away");
  fs::create_directory_symlink(root / "model", root / "model2/home");
  fs::create_symlink(root / "model2/absent", root / "out/dangling");
  CHECK(read("model2/home/a") == root / "model/a");
  CHECK_THROWS_WITH(write("out/away/a"), denied);
  CHECK_THROWS_WITH(write("out/absent/../away/a"), denied);
  CHECK_THROWS_WITH(write("out/dangling"), denied);
  CHECK_THROWS_WITH(write("out/dangling/a"), denied);
}

}  // namespace
}  // namespace weft
