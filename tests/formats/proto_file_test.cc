#include "formats/proto_file.h"

#include <catch2/catch.hpp>

#include "proto/weft/checkpoint.pb.h"
#include "proto/weft/graph.pb.h"
#include "support/scratch_folder.h"

namespace weft::test {
namespace {

TEST_CASE("proto: a name that is not UTF-8 does not replace a file that opens") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "graph.pb";
  proto::GraphDef graph;
  proto::NodeDef& node = *graph.add_node();
  node.set_name("é");
  (*node.mutable_attr())["bytes"].set_s("\xff");
  write_proto(path, graph);

  SECTION("in a field") { node.set_name("\xff"); }
  SECTION("in a list") { node.add_input("\xff"); }
  SECTION("in a key") { (*node.mutable_attr())["\xff"].set_i(1); }
  CHECK_THROWS_WITH(write_proto(path, graph), Catch::Contains("is not UTF-8"));
  read_proto(path, "GraphDef", graph);
  CHECK(graph.node(0).name() == "é");
}

// Later versions write to the program's Abseil log.
#if GOOGLE_PROTOBUF_VERSION < 4022000
TEST_CASE("proto: a name that is not UTF-8 is refused without printing") {
  static int lines = 0;
  auto* const before = google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string&) { ++lines; });
  proto::CheckpointState state;
  CHECK(parse_binary_proto("\n\1a", state));
  CHECK(state.model_checkpoint_path() == "a");
  CHECK_FALSE(parse_binary_proto("\n\1\xff", state));
  google::protobuf::SetLogHandler(before);
  CHECK(lines == 0);
}
#endif

}  // namespace
}  // namespace weft::test
