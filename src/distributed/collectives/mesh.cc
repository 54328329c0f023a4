#include "distributed/collectives/mesh.h"

#include <farmhash.h>

#include "formats/files.h"

namespace weft {
namespace {

const Attrs& message_types() {
  static const Attrs types{{"component_types", std::vector{i64, u8}}};
  return types;
}

Value queue_on(Graph& graph, const std::string& task, const std::string& name) {
  const auto on = graph.device(task);
  Attrs attrs = message_types();
  attrs.emplace_back("shared_name", name + task);
  return graph.apply("FIFOQueueV2", {}, attrs)[0];
}

}  // namespace

Mesh::Mesh(const Ranks& ranks, std::int64_t generation, std::chrono::milliseconds timeout)
    : ranks_(ranks), timeout_(timeout), session_(graph_, ranks.session), senders_(ranks.size()) {
  // The tag and the sender, then the bytes.
  message_.feeds = {graph_.input("header", i64, {2}), graph_.input("bytes", u8, {dynamic})};
  const auto inbox_of = [&](int rank) {
    return queue_on(graph_, ranks.tasks[rank].name, cat("inbox/", generation));
  };
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const auto on = graph_.device(ranks.tasks[rank].name);
    enqueues_.push_back(
        graph_.effect("QueueEnqueueV2", {inbox_of(rank), message_.feeds[0], message_.feeds[1]}));
  }
  const auto dequeue_from = [&](const Value& queue) {
    return session_.prepare({.fetches = apply("QueueDequeueV2", {queue}, message_types())});
  };
  const Step mail = dequeue_from(inbox_of(ranks.own));
  const Step silence = dequeue_from(queue_on(graph_, ranks.tasks[ranks.after(-1)].name, "silence"));
  sorter_ = std::jthread([this, mail] { sort_mail(mail); });
  watcher_ = std::jthread([this, silence] { watch(silence); });
}

Mesh::~Mesh() {
  break_off(Error(Code::aborted, cat(ranks_.tasks[ranks_.own].name, " has left the group")));
}

void Mesh::post(int rank, std::int64_t tag, std::span<std::byte> bytes, const RunOptions& options) {
  std::unique_lock lock(preparing_);
  std::optional<Step>& sender = senders_[rank];
  if (!sender) sender = session_.prepare({.feeds = message_.feeds, .effects = {enqueues_[rank]}});
  lock.unlock();
  const Tensor payload =
      bytes.empty() ? Tensor(u8, {0}) : Tensor::wrap(u8, bytes, {std::ssize(bytes)});
  (*sender)({Tensor::of<std::int64_t>({tag, ranks_.own}), payload}, options);
}

void Mesh::link_locally() {
  local_ = std::make_unique<LocalLinks>(
      [this](std::uint32_t tag, Tensor bytes) { deliver(tag, std::move(bytes)); },
      [this](const Error& error) { break_off(error); }, broken());
  const auto tag_of = [](int rank) { return util::Fingerprint32(cat("invitation ", rank)); };
  std::string own = local_->invitation();
  for (int distance = 1; distance < ranks_.size(); ++distance)
    send(ranks_.after(distance), tag_of(ranks_.own), std::as_writable_bytes(std::span(own)));
  std::vector<std::string> all;
  for (int rank = 0; rank < ranks_.size(); ++rank)
    all.emplace_back(rank == ranks_.own ? own : as_text(receive(tag_of(rank)).bytes()));
  invitations_ = std::move(all);
}

void Mesh::deliver(std::uint32_t tag, Tensor bytes) {
  {
    const std::lock_guard lock(mutex_);
    inbox_.emplace(tag, std::move(bytes));
  }
  changed_.notify_all();
}

void Mesh::send(int rank, std::uint32_t tag, std::span<std::byte> bytes) {
  if (!invitations_.empty()) {
    if (local_->send(invitations_[rank], tag, bytes)) return;
    // The task that is to blame will soon be known.
    throw failure(std::chrono::seconds(1))
        .value_or(Error(Code::unavailable,
                        cat("lost the local link to ", ranks_.tasks[rank].name,
                            "; ranks that do not share a machine's sockets need always_encrypt")));
  }
  try {
    post(rank, tag, bytes, {.stop = broken()});
  } catch (const Error& error) {
    throw failure().value_or(Error(error.code(), error.message()));
  }
}

Tensor Mesh::receive(std::uint32_t tag) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, timeout_, [&] { return failure_ || inbox_.contains(tag); })) {
    fail(Code::aborted, "not every rank came to the collective within ", timeout_.count() / 1000.0,
         " s");
  }
  if (!inbox_.contains(tag)) throw *failure_;
  return std::move(inbox_.extract(inbox_.lower_bound(tag)).mapped());
}

void Mesh::sort_mail(const Step& dequeue) try {
  while (true) {
    Tensors message = dequeue({}, {.stop = broken()});
    const std::span header = message[0].reshaped({2}).data<std::int64_t>();
    require(header[1] >= 0 && header[1] < ranks_.size(), "a message came from no rank");
    const std::string_view text = as_text(message[1].bytes());
    if (header[0] == alarm) fail(Code::aborted, text);
    if (header[0] != farewell) {
      deliver(header[0], std::move(message[1]));
      continue;
    }
    std::unique_lock lock(mutex_);
    departed_[header[1]] = std::atoll(std::string(text).c_str());
    lock.unlock();
    changed_.notify_all();
    check_departures();
  }
} catch (...) {
  const Error error = current_error();
  break_off(Error(error.code(), error.message()));
}

// The step ends only if that task is lost, or this mesh breaks off.
void Mesh::watch(const Step& wait_forever) {
  try {
    wait_forever({}, {.stop = broken()});
  } catch (...) {
    const Error error = current_error();
    break_off(Error(error.code(), error.message()));
  }
  try {
    std::string text = failure(timeout_).value().message();
    post(ranks_.after(1), alarm, std::as_writable_bytes(std::span(text)),
         {.timeout = std::chrono::seconds(1)});
  } catch (...) {
    // The next rank is lost too, and the one after it is watching.
    return;
  }
}

void Mesh::check_departures() {
  const std::lock_guard lock(mutex_);
  for (const auto& [rank, count] : departed_) {
    if (count >= collectives_) continue;
    fail(Code::aborted, ranks_.tasks[rank].name, " left the group after ", count, " collectives");
  }
}

void Mesh::begin_collective() {
  if (const std::optional<Error> error = failure()) throw *error;
  {
    const std::lock_guard lock(mutex_);
    ++collectives_;
  }
  check_departures();
}

void Mesh::leave() try {
  std::string count = cat(collectives_);
  for (int distance = 1; distance < ranks_.size(); ++distance)
    post(ranks_.after(distance), farewell, std::as_writable_bytes(std::span(count)),
         {.stop = broken()});
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout_,
                    [&] { return failure_ || std::ssize(departed_) == ranks_.size() - 1; });
} catch (const Error&) {
  // Another rank has heard from everyone and gone, or the group was broken already.
  return;
}

void Mesh::break_off(const Error& error) {
  {
    const std::lock_guard lock(mutex_);
    if (failure_) return;
    failure_ = error;
  }
  changed_.notify_all();
  broken_.request_stop();
}

std::optional<Error> Mesh::failure(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (patience.count() > 0) changed_.wait_for(lock, patience, [&] { return failure_.has_value(); });
  return failure_;
}

}  // namespace weft
