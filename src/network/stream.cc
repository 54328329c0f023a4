#include "network/stream.h"

#include "core/text.h"
#include "network/channels.h"

namespace weft {
namespace {

constexpr char link_method[] = "/weft.Task/Link";
constexpr char health_method[] = "/grpc.health.v1.Health/Check";
// A HealthCheckResponse whose status is SERVING.
constexpr char serving_response[] = "\x08\x01";

// Takes one gRPC message's worth from the front of the queue, without copying.
grpc::ByteBuffer take_chunk(std::deque<SharedBytes>& queue) {
  using Owner = std::shared_ptr<const void>;
  std::vector<grpc::Slice> slices;
  for (std::size_t room = chunk_bytes; room > 0 && !queue.empty();) {
    SharedBytes& piece = queue.front();
    const std::size_t size = std::min(room, piece.bytes.size());
    slices.emplace_back(
        const_cast<std::byte*>(piece.bytes.data()), size,
        [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(piece.owner));
    room -= size;
    piece.bytes = piece.bytes.subspan(size);
    if (piece.bytes.empty()) queue.pop_front();
  }
  return {slices.data(), slices.size()};
}

}  // namespace

void Stream::dial(const std::string& address, Handlers handlers) {
  const std::lock_guard lock(mutex_);
  handlers_ = std::move(handlers);
  calling_ = std::make_unique<Calling>();
  calling_->stream = grpc::GenericStub(open_channel(address, core_.options.credentials))
                         .PrepareCall(&calling_->context, link_method, &core_.queue());
  enqueue(core_.options.greeting);
  calling_->stream->StartCall(begin(opened_));
  if (reason_) calling_->context.TryCancel();
}

void Stream::await_caller(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue) {
  const std::lock_guard lock(mutex_);
  called_ = std::make_unique<Called>();
  service.RequestCall(&called_->context, &called_->stream, &queue, &queue, begin(opened_));
}

bool Stream::send(std::vector<SharedBytes> pieces) {
  const std::lock_guard lock(mutex_);
  if (reason_) return false;
  enqueue(std::move(pieces));
  return true;
}

void Stream::close(const Error& reason) {
  const std::lock_guard lock(mutex_);
  if (reason_) return;
  reason_ = reason;
  outbox_.clear();
  if (calling_) calling_->context.TryCancel();
  write_next();
}

void Stream::tick(Clock::time_point now, Clock::duration pause) {
  {
    const std::lock_guard lock(mutex_);
    if (!calling_ && !is_open_) return;
    if (!reason_ && !is_writing_ && now - last_written_ >= heartbeat_)
      enqueue(core_.options.heartbeat);
  }
  last_heard_ += pause;
  const auto limit = core_.options.failure_timeout * 4 / 5;
  if (now - last_heard_ < limit) return;
  close({Code::unavailable, cat("it has been silent for ", double(limit.count()) / 1000, " s")});
  if (called_) called_->context.TryCancel();
  report_closing();
}

RpcOperation Stream::operation(void (Stream::*on_end)(bool ok)) {
  return {[this, on_end](bool ok) {
    const std::shared_ptr<Stream> alive = shared_from_this();
    (this->*on_end)(ok);
    std::unique_lock lock(mutex_);
    if (--operations_ > 0) return;
    // A pipe that is held longer must not hold gRPC's objects, which need the queue.
    calling_.reset();
    called_.reset();
    is_open_ = false;
    lock.unlock();
    report_closing();
    core_.remove(this);
  }};
}

void* Stream::begin(RpcOperation& started) {
  ++operations_;
  return &started;
}

void Stream::enqueue(std::vector<SharedBytes> pieces) {
  for (SharedBytes& piece : pieces) outbox_.push_back(std::move(piece));
  write_next();
}

void Stream::write_next() {
  if (!is_open_ || is_writing_) return;
  if (reason_ && called_) {
    const auto code = static_cast<grpc::StatusCode>(reason_->code());
    called_->stream.Finish({code, reason_->message()}, begin(finished_));
  } else if (!outbox_.empty()) {
    const grpc::ByteBuffer chunk = take_chunk(outbox_);
    called_ ? called_->stream.Write(chunk, begin(written_))
            : calling_->stream->Write(chunk, begin(written_));
  } else {
    return;
  }
  is_writing_ = true;
  last_written_ = Clock::now();
}

void Stream::read_next() {
  called_ ? called_->stream.Read(&inbox_, begin(read_))
          : calling_->stream->Read(&inbox_, begin(read_));
}

void Stream::on_opened(bool ok) {
  if (!ok) return on_read(false);
  if (called_) {
    core_.await_caller();
    last_heard_ = Clock::now();
    if (called_->context.method() != link_method) return answer_other_method();
    if (!core_.is_muted) handlers_ = core_.acceptor(shared_from_this());
  }
  const std::lock_guard lock(mutex_);
  is_open_ = true;
  if (called_) enqueue(core_.options.greeting);
  write_next();
  read_next();
}

void Stream::answer_other_method() {
  const std::lock_guard lock(mutex_);
  if (called_->context.method() == health_method) {
    const grpc::Slice response{std::string(serving_response)};
    called_->stream.WriteAndFinish({&response, 1}, {}, grpc::Status::OK, begin(finished_));
  } else {
    called_->stream.Finish({grpc::UNIMPLEMENTED, "this is a weft task"}, begin(finished_));
  }
}

void Stream::on_written(bool ok) {
  const std::lock_guard lock(mutex_);
  // If not, the read fails too, and finds out why.
  is_writing_ = !ok;
  write_next();
}

void Stream::on_read(bool ok) {
  if (!ok && called_) {
    close({Code::unavailable, "the connection was closed"});
    return report_closing();
  }
  std::vector<grpc::Slice> slices;
  if (ok) (void)inbox_.Dump(&slices);
  inbox_.Clear();
  {
    const std::lock_guard lock(mutex_);
    if (!ok) return calling_->stream->Finish(&calling_->status, begin(finished_));
    if (reason_) return;
    read_next();
  }
  last_heard_ = Clock::now();
  try {
    for (const grpc::Slice& slice : slices) {
      if (!core_.is_muted && handlers_.on_bytes)
        handlers_.on_bytes(*this, std::as_bytes(std::span(slice.begin(), slice.size())));
    }
  } catch (...) {
    close(current_error());
    report_closing();
  }
}

void Stream::on_finished(bool) {
  if (!calling_) return;
  const std::string& message = calling_->status.error_message();
  // gRPC calls this UNAVAILABLE, which would be tried again, in vain.
  const bool is_stranger = message.find("certificate verify failed") != std::string::npos ||
                           message.find("CERTIFICATE_VERIFY_FAILED") != std::string::npos;
  const Code code =
      is_stranger ? Code::permission_denied : code_numbered(calling_->status.error_code());
  // gRPC has several codes for a connection that breaks.
  const bool is_refusal = code != Code::cancelled && code != Code::internal;
  close({is_refusal ? code : Code::unavailable,
         message.empty() ? "the connection was closed" : message});
  report_closing();
}

void Stream::report_closing() {
  const Handlers handlers = std::exchange(handlers_, {});
  if (handlers.on_close && !core_.is_muted) handlers.on_close(*reason_);
}

}  // namespace weft
