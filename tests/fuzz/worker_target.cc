// Requests go through the decoder to a task's session, with no network.

#include <future>

#include "distributed/worker_session.h"
#include "fuzz/targets.h"

namespace weft::fuzz {
namespace {

// Zeros make up for what `elements` lacks.
Message decoded(const std::string& envelope, const std::string& elements) {
  const auto length = static_cast<std::uint32_t>(envelope.size());
  const std::string stream = std::string(reinterpret_cast<const char*>(&length), sizeof length) +
                             envelope + elements + std::string(2048, '\0');
  std::optional<Message> first;
  Decoder decoder;
  for (std::size_t at = 0; !first && at < stream.size(); at += 7) {
    decoder.feed(std::as_bytes(std::span(std::string_view(stream).substr(at, 7))),
                 [&](Message message) {
                   if (!first) first = std::move(message);
                 });
  }
  if (!first) fail(Code::out_of_range, "the message is not whole");
  return std::move(*first);
}

void serve(WorkerSession& session, Message request) {
  if (request.envelope.has_parcel()) return session.deliver(std::move(request));
  if (request.envelope.has_abort_step()) return session.abort(request.envelope.abort_step());
  if (request.envelope.has_release_graph()) {
    session.release(request.envelope.release_graph());
    return;
  }
  std::future<Message> reply = std::async(std::launch::async, session.accept(std::move(request)));
  while (reply.wait_for(*briefly.timeout) == std::future_status::timeout) session.abort_all();
  encode(reply.get());
}

}  // namespace

void run_worker(const Parts& parts) {
  require(parts.size() >= 2, "there is no request");
  const Environment task(Graph(), {.threads = 1, .device = "cpu", .memory_limit = memory_limit});
  const MemoryBudget::Scope counted(task.budget.get());
  WorkerSession session(decoded(parts[0], parts[1]).envelope.open_session(), "/job:worker/task:0",
                        task, std::make_shared<ResourceTable>(),
                        [](const auto&, Message parcel) { encode(std::move(parcel)); });
  bool was_served = true;
  for (std::size_t i = 2; i + 1 < parts.size(); i += 2)
    was_served &= attempt([&] { serve(session, decoded(parts[i], parts[i + 1])); });
  require(was_served, "a request was refused");
}

}  // namespace weft::fuzz
