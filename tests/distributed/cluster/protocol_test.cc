#include <google/protobuf/text_format.h>

#include "core/tensors.h"
#include "core/text.h"
#include "distributed/connection.h"
#include "distributed/task_partition.h"
#include "graph/build/builder.h"
#include "support/local_cluster.h"

namespace weft::test {
namespace {

using Catch::Contains;

std::string bytes_of(const Message& message) {
  std::string bytes;
  for (const SharedBytes& piece : encode(message))
    bytes.append(reinterpret_cast<const char*>(piece.bytes.data()), piece.bytes.size());
  return bytes;
}

std::vector<Message> decoded(std::string_view bytes, std::size_t piece_size) {
  std::vector<Message> messages;
  Decoder decoder;
  for (std::size_t i = 0; i < bytes.size(); i += piece_size) {
    decoder.feed(std::as_bytes(std::span(bytes.substr(i, piece_size))),
                 [&](Message message) { messages.push_back(std::move(message)); });
  }
  return messages;
}

Message message_of(std::string_view text, Tensors tensors = {}) {
  Message message{{}, std::move(tensors)};
  REQUIRE(google::protobuf::TextFormat::ParseFromString(std::string(text), &message.envelope));
  return message;
}

const Tensors samples{Tensor::of<float>({1, 2}),   {},
                      Tensor::of(Texts{"ab", ""}), Tensor(i8, {0}),
                      Tensor(DType::string, {0}),  Tensor(i64, {600})};

TEST_CASE("messages survive being cut anywhere") {
  const std::string bytes = bytes_of(message_of("request: 7", samples)) + bytes_of({});
  for (const std::size_t piece_size : {1, 3, 64, 100'000}) {
    const std::vector<Message> messages = decoded(bytes, piece_size);
    REQUIRE(messages.size() == 2);
    CHECK(messages[0].envelope.request() == 7);
    CHECK(std::ranges::equal(messages[0].tensors, samples, [](const Tensor& a, const Tensor& b) {
      return a && b ? identical(a, b) : !a && !b;
    }));
  }
}

TEST_CASE("a tensor of more than 2 GiB is sent from where it lies") {
  const Tensor huge = uninitialized(u8, {std::int64_t{5} << 29});
  const std::vector<SharedBytes> pieces = encode({{}, {huge}});
  REQUIRE(pieces.size() == 2);
  CHECK(pieces[0].bytes.size() < 32);
  CHECK(pieces[1].bytes.data() == huge.bytes().data());
  CHECK(pieces[1].bytes.size() == huge.bytes().size());
}

TEST_CASE("any byte but zero arrives as true") {
  const std::string bytes =
      bytes_of(message_of("tensors { dtype: DT_BOOL dims: 2 }")) + '\5' + '\0';
  CHECK(identical(decoded(bytes, 1).at(0).tensors.at(0), Tensor::of<bool>({true, false})));
}

TEST_CASE("a malformed stream is an error") {
  const auto [envelope, expected] = GENERATE(table<const char*, const char*>({
      {"tensors { dtype: DT_FLOAT dims: -1 }", "needs every size"},
      {"tensors { dtype: DT_FLOAT dims: 1000000000000 }", "RESOURCE_EXHAUSTED"},
      {"tensors { dtype: DT_RESOURCE }", "cannot carry"},
      {"tensors { dtype: DT_INT4 }", "UNIMPLEMENTED"},
      {"tensors { dtype: DT_STRING dims: 1000000000 string_bytes: 8 }", "too few bytes"},
      {"tensors { dtype: DT_STRING string_bytes: 9 }", "longer than its tensor"},
  }));
  CHECK_THROWS_WITH(decoded(bytes_of(message_of(envelope)) + "123456789", 5), Contains(expected));
  CHECK_THROWS_WITH(decoded("\xff\xff\xff\xff", 5), Contains("an envelope cannot have"));
  CHECK_THROWS_WITH(decoded(std::string_view("\x01\0\0\0\xff", 5), 5), Contains("damaged"));
}

// A client that says whatever it is told to.
struct RawClient {
  Message ask(std::string_view text, Tensors tensors = {}) {
    Message request = message_of(text, std::move(tensors));
    if (request.envelope.request() == 0) request.envelope.set_request(++last_request);
    return connection->call(std::move(request));
  }
  void open() { ask("open_session { session: 1 tasks { name: '/job:worker/task:0' } }"); }

  Server server{{.address = "127.0.0.1:0", .credentials = plaintext, .threads = 1}};
  Transport transport{{"a client", plaintext, 10s}};
  std::shared_ptr<Connection> connection =
      Connection::open(transport, "", server.address(), 10s, {});
  std::uint64_t last_request = 0;
};

constexpr char argument[] =
    "nodes { op: '_Arg' attributes { name: 'T' value { type: DT_FLOAT } } outputs { dtype: "
    "DT_FLOAT } }";

TEST_CASE_METHOD(RawClient, "malformed requests get errors, and the task goes on") {
  CHECK_THROWS_WITH(ask("run_step { graph: 1 }"), Contains("no session is open"));
  CHECK_THROWS_WITH(ask("open_session { session: 1 }"), Contains("has no /job:worker/task:0"));
  open();
  CHECK_THROWS_WITH(open(), Contains("ALREADY_EXISTS"));
  CHECK_THROWS_WITH(ask(""), Contains("no such request"));
  CHECK_THROWS_WITH(ask("run_step { graph: 1 }"), Contains("NOT_FOUND"));
  CHECK_THROWS_WITH(ask("register_graph {}"), Contains("empty"));
  CHECK_THROWS_WITH(ask("run_counts { replace: true nodes: 'a' }"), Contains("one count"));
  CHECK_THROWS_WITH(ask("access_state { resources { subgraphs { nodes { op: 'NoOp' } } } }"),
                    Contains("names no resource"));

  const std::pair<std::string, const char*> graphs[] = {
      {"nodes { op: 'Nonesuch' }", "no such op"},
      {"nodes { op: 'Neg' inputs: [0, 0] }", "before it is given"},
      {"nodes { op: 'Neg' }", "takes 1 inputs"},
      {"nodes { op: 'NoOp' } results: [0, 0]", "has no output"},
      {"nodes { op: 'NoOp' } results: [0]", "pairs"},
      {"nodes { op: 'NoOp' } parameters: 0", "no parameter"},
      {"nodes { op: 'NoOp' outputs {} }", "has 0 outputs"},
      {"nodes { op: 'Const' attributes { name: 'value' tensor: 3 } }", "no tensor 3"},
      {"nodes { op: 'While' attributes { name: 'body' value { func { name: '0' } } } }",
       "no unused subgraph"},
      {"nodes { op: '_Send' attributes { name: 'key' value { i: 0 } } }", "another task"},
      {argument, "not listed"},
  };
  for (const auto& [graph, expected] : graphs)
    CHECK_THROWS_WITH(ask(cat("register_graph { subgraphs { ", graph, " } }")), Contains(expected));

  ask(cat("register_graph { graph: 1 subgraphs { ", argument,
          " parameters: 0 results: [0, 0] } }"));
  CHECK_THROWS_WITH(ask("run_step { graph: 1 }"), Contains("takes 1 feeds"));
  CHECK_THROWS_WITH(ask("run_step { graph: 1 }", {Tensor::scalar(1)}),
                    Contains("must be a tensor of f32"));
  CHECK(ask("run_step { graph: 1 }", {Tensor::scalar(3.f)}).tensors[0].item<float>() == 3);
  CHECK_THROWS_WITH(
      ask(cat("request: ", last_request, " run_step { graph: 1 }"), {Tensor::scalar(3.f)}),
      Contains("cannot come after"));
  CHECK(task_status(server.address(), plaintext).running_steps == 0);

  connection->tell(message_of("hello {}"));
  CHECK_THROWS_WITH(ask("task_status {}"), Contains("one Hello"));
  CHECK(eventually([&] { return task_status(server.address(), plaintext).sessions == 0; }));
}

TEST_CASE("peers of different protocol versions refuse each other by name") {
  const Server server({.job = "ps", .address = "127.0.0.1:0", .credentials = plaintext});
  Transport transport({"a newer client", plaintext, 10s, protocol_version + 1});
  CHECK_THROWS_WITH(Connection::open(transport, "", server.address(), 10s, {}),
                    Contains("FAILED_PRECONDITION") && Contains(ps0) &&
                        Contains("a newer client") &&
                        Contains(cat("version ", protocol_version + 1)));
}

TEST_CASE("values that are ready together make one transfer, and each travels once") {
  Graph g;
  const Value x = on(g, ps0, [&] { return g.input("x", f32, {}); });
  const Value y = on(g, ps0, [&] { return g.input("y", f32, {}); });
  on(g, worker0, [&] { return x * y + x * x; });
  const Tasks tasks(Cluster{{"ps", {"a:1"}}, {"worker", {"b:1"}}});
  const GraphState& state = GraphAccess::state(g);
  const auto parts =
      partition_by_task(state.main, TaskPlacer(tasks, {}).place(state.main), state.registry);
  const auto& nodes = parts.at(0).function->nodes;
  REQUIRE(nodes.size() == 3);
  CHECK(nodes.back().is("_Send"));
  CHECK(nodes.back().inputs.size() == 2);
}

}  // namespace
}  // namespace weft::test
