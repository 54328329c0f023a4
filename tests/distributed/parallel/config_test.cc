#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "distributed/config/certificates.h"
#include "distributed/config/cluster_file.h"
#include "support/local_cluster.h"
#include "support/scratch_folder.h"

namespace weft::test {
namespace {

using Catch::Contains;

TEST_CASE("a cluster file reads alike however it was saved") {
  const std::string text = GENERATE(
      R"({"cluster": {"worker": ["a:1", "b:2"]}, "task": {"type": "worker", "index": 1}})",
      "\xEF\xBB\xBF{\r\n\t\"task\": {\"index\": 1, \"type\": \"worker\"},\r\n\r\n// Two.\r\n"
      "\"cluster\": {\"worker\": [\"a:1\", \"b:2\"]}}\r\n");
  const ClusterConfig config = parse_cluster_file(text, "file");
  CHECK(config.target.cluster == Cluster{{"worker", {"a:1", "b:2"}}});
  CHECK(config.task == 1);
  CHECK(parse_cluster_file(cluster_file_text(config), "copy").target.cluster ==
        config.target.cluster);
}

TEST_CASE("a bad cluster file names its fault") {
  const auto [text, fault] = GENERATE(table<const char*, const char*>({
      {"{\n\"cluster\": ,", "line 2"},
      {"[]", "must have the form"},
      {R"({"cluster": {"ps": ["a:1"], "ps": ["b:1"]}})", "twice"},
      {R"({"cluster": {"ps": ["a:1", "a:1"]}})", "two tasks"},
      {R"({"cluster": {"ps": ["a"]}})", "\"a\""},
      {R"({"cluster": {"ps": ["a:1"]}, "task": {"type": "ps", "index": 1}})", "no task"},
      {R"({"cluster": {"ps": ["a:1"]}, "weft": {"trust": true}})", "no setting"},
  }));
  CHECK_THROWS_WITH(parse_cluster_file(text, "lab.json"), Contains("lab.json") && Contains(fault));
}

TEST_CASE("credentials are stored once, and checked as they are read") {
  const ScratchFolder folder;
  const Credentials made = make_credentials(1h);
  write_credentials(made, folder.path());
  CHECK(read_credentials(folder.path()).server_name == made.server_name);
  CHECK_THROWS_WITH(write_credentials(make_credentials(1h), folder.path()), Contains("tls.key"));
  folder.write("tls.key", make_credentials(1h).private_key);
  CHECK_THROWS_WITH(read_credentials(folder.path()), Contains("tls.key"));
}

// As a stock gRPC client would ask.
bool passes_health_check(const std::string& address, const Credentials& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(credentials.server_name);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(grpc::CreateCustomChannel(
      address,
      grpc::SslCredentials(
          {credentials.authority, credentials.private_key, credentials.certificate}),
      arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + 20s);
  const grpc::Slice nothing;
  grpc::ByteBuffer request(&nothing, 1), reply;
  grpc::CompletionQueue queue;
  const auto call =
      stub.PrepareUnaryCall(&context, "/grpc.health.v1.Health/Check", request, &queue);
  call->StartCall();
  grpc::Status status;
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool is_done = false;
  queue.Next(&tag, &is_done);
  return status.ok();
}

TEST_CASE("a task refuses a client with no certificate, or with another cluster's") {
  const Credentials own = make_credentials(1h), foreign = make_credentials(1h);
  const Server server({.address = "127.0.0.1:0", .credentials = own, .threads = 1});
  CHECK(task_status(server.address(), own).name == worker0);
  CHECK(passes_health_check(server.address(), own));

  CHECK(!passes_health_check(server.address(),
                             {.authority = own.authority, .server_name = own.server_name}));
  // It trusts the task, so only the task can refuse.
  const Credentials intruder{own.authority, foreign.certificate, foreign.private_key,
                             own.server_name};
  for (const Credentials& refused : {intruder, plaintext})
    CHECK_THROWS_WITH(task_status(server.address(), refused, 300ms), Contains("UNAVAILABLE"));
  CHECK_THROWS_WITH(task_status(server.address(), foreign, 300ms), Contains("PERMISSION_DENIED"));
  CHECK_THROWS_WITH(Server({.address = "127.0.0.1:0"}), Contains("insecure"));
}

}  // namespace
}  // namespace weft::test
