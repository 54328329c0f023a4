#include "core/cgroup.h"

#include <catch2/catch.hpp>

#include "support/scratch_folder.h"

namespace weft::test {
namespace {

TEST_CASE("the memory limit is the lowest of a group and those above it") {
  const ScratchFolder root;
  create_folder(root / "jobs/own");
  create_folder(root / "memory");
  root.write("jobs/own/memory.max", "max\n");
  root.write("jobs/memory.max", "2000\n");
  root.write("memory.max", "3000\n");
  root.write("memory/memory.limit_in_bytes", "500\n");
  const auto limit = [&](const char* lines) {
    return cgroup_memory_limit(root.write("membership", lines), root.path());
  };
  CHECK(limit("0::/jobs/own\n") == 2000);
  CHECK(limit("0::/\n") == 3000);
  CHECK(limit("5:cpu:/jobs\n4:memory:/seen/from/outside\n") == 500);
  CHECK(limit("") == std::numeric_limits<std::size_t>::max());
}

}  // namespace
}  // namespace weft::test
