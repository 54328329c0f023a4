#include "formats/files.h"

#include <catch2/catch.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include <numeric>

#include "support/scratch_folder.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

auto entry_count(const ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
}

TEST_CASE("a file reads back as it was written") {
  const ScratchFolder folder;
  const std::string bytes =
      GENERATE(std::string(), std::string("a\0b", 3), std::string(70000, 'x'));
  CHECK(read_file(folder.write("file", bytes)) == bytes);
  CHECK(entry_count(folder) == 1);
}

TEST_CASE("a pipe is read to its end") {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  REQUIRE(write(ends[1], "piped", 5) == 5);
  close(ends[1]);
  CHECK(read_file(cat("/dev/fd/", ends[0])) == "piped");
  close(ends[0]);
}

TEST_CASE("errors name the file and the cause") {
  const ScratchFolder folder;
  CHECK_THROWS_WITH(read_file(folder / "absent"), Contains("NOT_FOUND") && Contains("absent\""));
  CHECK_THROWS_WITH(read_file(folder.path()), Contains("Is a directory"));
  CHECK_THROWS_WITH(replace_file(folder / "no/file", "x"), Contains("no/file\": No such file"));
  CHECK_THROWS_WITH(replace_file(folder.path(), "x"), Contains("it is a folder"));
  CHECK_THROWS_WITH(create_folder(folder.write("file", "") / "inner"), Contains("file/inner"));

  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_THROWS_WITH(replace_file(folder / "pipe", "x"), Contains("not a regular file"));
}

TEST_CASE("a replacement that is not committed leaves no trace") {
  const ScratchFolder folder;
  const fs::path path = folder.write("file", "old");
  {
    FileReplacement first(path);
    FileReplacement second(path);
    first.write("new");
    CHECK(read_file(path) == "old");
  }
  CHECK(read_file(path) == "old");
  CHECK(entry_count(folder) == 1);
}

TEST_CASE("replacing keeps permissions and links") {
  const ScratchFolder folder;
  const fs::path path = folder.write("file", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder / "link");

  replace_file(folder / "link", "new");
  CHECK(read_file(path) == "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a loaded file keeps its bytes when the file is cut short") {
  const ScratchFolder folder;
  const std::string bytes(100'000, 'a');
  const LoadedFile loaded = load_file(folder.write("file", bytes));
  fs::resize_file(folder / "file", 0);
  CHECK(std::string(loaded.bytes) == bytes);
}

TEST_CASE("a file is replaced with a copy of one of any length, or of itself") {
  const ScratchFolder folder;
  for (const std::size_t length : {0, 3, 1 << 16, 200'000}) {
    std::string bytes(length, '\0');
    std::iota(bytes.begin(), bytes.end(), 1);
    replace_with_copy(folder / "copy", folder.write("file", bytes));
    replace_with_copy(folder / "copy", folder / "copy");
    CHECK(read_file(folder / "copy") == bytes);
  }
  CHECK_THROWS_WITH(replace_with_copy(folder / "copy", folder / "absent"),
                    Catch::Contains("NOT_FOUND"));
}

}  // namespace
}  // namespace weft::test
