#include "ops/state/queue.h"

#include <algorithm>
#include <optional>
#include <sstream>

#include "core/dims.h"
#include "core/dtypes.h"
#include "formats/proto_file.h"
#include "formats/tensor_proto.h"
#include "proto/weft/graph.pb.h"

namespace weft {

struct Queue::Request {
  // What an enqueue has yet to add, or what a dequeue has taken.
  Elements elements;
  int64_t count = 0;
  int64_t at_least = 0;
  Done done;
  std::stop_token stop;
  std::optional<Error> error;
  // Its destructor waits for a running call, which may want the lock: never destroy it under that.
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
};

namespace {

Error stopped() { return {Code::cancelled, "was stopped while it waited on the queue"}; }

}  // namespace

Queue::Queue(std::string name, QueueSpec spec) : name_(std::move(name)), spec_(std::move(spec)) {
  std::seed_seq seeds(spec_.seeds.begin(), spec_.seeds.end());
  spec_.seeds == Dims{0, 0} ? random_.seed(std::random_device()()) : random_.seed(seeds);
}

Queue::~Queue() = default;

void Queue::enqueue(Elements elements, const std::stop_token& stop, Done done) {
  Requests request(1);
  request.front().elements = std::move(elements);
  request.front().done = std::move(done);
  submit(enqueues_, std::move(request), stop);
}

void Queue::dequeue(int64_t count, int64_t at_least, const std::stop_token& stop, Done done) {
  Requests request(1);
  request.front().count = count;
  request.front().at_least = at_least;
  request.front().done = std::move(done);
  submit(dequeues_, std::move(request), stop);
}

void Queue::submit(Requests& line, Requests request, const std::stop_token& stop) {
  Request& own = request.front();
  own.stop = stop;
  // A stop that comes too early to find the request in line is seen below.
  own.on_stop.emplace(stop,
                      [queue = shared_from_this(), &line, &own] { queue->cancel(line, &own); });
  Requests finished;
  {
    const std::lock_guard lock(mutex_);
    if (stop.stop_requested()) {
      own.error = stopped();
    } else if (is_closed_ && &line == &enqueues_) {
      own.error = Error(Code::cancelled, cat("the queue ", quote(name_), " is closed"));
    }
    Requests& destination = own.error ? finished : line;
    destination.splice(destination.end(), request);
    serve(finished);
  }
  finish(std::move(finished));
}

void Queue::cancel(Requests& line, const Request* request) {
  Requests finished;
  {
    const std::lock_guard lock(mutex_);
    const auto found =
        std::ranges::find_if(line, [&](const Request& waiting) { return &waiting == request; });
    if (found == line.end()) return;
    found->error = stopped();
    finished.splice(finished.end(), line, found);
    serve(finished);
  }
  finish(std::move(finished));
}

void Queue::close(bool cancel_pending_enqueues) {
  Requests finished;
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    if (cancel_pending_enqueues) cancel_enqueues(finished);
    serve(finished);
  }
  finish(std::move(finished));
}

void Queue::reset() {
  Requests finished;
  {
    const std::lock_guard lock(mutex_);
    elements_.clear();
    cancel_enqueues(finished);
    is_closed_ = true;  // So that waiting dequeues fail.
    serve(finished);
    is_closed_ = false;
  }
  finish(std::move(finished));
}

int64_t Queue::size() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(elements_) - claimed();
}

bool Queue::is_closed() const {
  const std::lock_guard lock(mutex_);
  return is_closed_;
}

Tensors Queue::contents() const {
  if (std::ranges::any_of(spec_.dtypes, is_handle)) return {};
  std::ostringstream shuffling;
  std::unique_lock lock(mutex_);
  const Elements elements = elements_;
  if (spec_.shuffles) shuffling << random_;
  lock.unlock();
  const Tensor rows(DType::string, {std::ssize(elements), std::ssize(spec_.dtypes)});
  for (auto next = rows.data<std::string>().begin(); const Tensors& element : elements) {
    for (const Tensor& component : element) {
      proto::TensorProto message;
      to_proto(component, message);
      require(message.SerializeToString(&*next++), "the queue ", quote(name_),
              " has an element that is too large to be saved");
    }
  }
  return {Tensor::scalar(shuffling.str()), rows};
}

void Queue::set_contents(const Tensor& shuffling, const Tensor& rows) {
  const auto require_fit = [&](bool fits) {
    require(fits, "the saved elements do not fit the queue ", quote(name_));
  };
  require_fit(rows.shape().compatible_with({dynamic, std::ssize(spec_.dtypes)}));
  Elements elements(rows.shape()[0]);
  for (auto next = rows.data<std::string>().begin(); Tensors & element : elements) {
    for (std::size_t i = 0; i < spec_.dtypes.size(); ++i) {
      proto::TensorProto message;
      require_fit(parse_binary_proto(*next++, message));
      const Tensor& component = element.emplace_back(from_proto(message));
      require_fit(component.dtype() == spec_.dtypes[i] &&
                  (spec_.shapes.empty() || component.shape().compatible_with(spec_.shapes[i])));
    }
  }
  std::mt19937_64 random;
  const bool has_shuffling = bool(std::istringstream(shuffling.item<std::string>()) >> random);
  Requests finished;
  {
    const std::lock_guard lock(mutex_);
    elements_.swap(elements);
    if (has_shuffling) random_ = random;
    serve(finished);
  }
  finish(std::move(finished));
}

void Queue::finish(Requests finished) {
  for (Request& request : finished) {
    request.on_stop.reset();
    request.done(std::move(request.elements), std::move(request.error));
  }
}

void Queue::cancel_enqueues(Requests& finished) {
  for (Request& request : enqueues_)
    request.error = Error(Code::cancelled, cat("the queue ", quote(name_), " was closed"));
  finished.splice(finished.end(), enqueues_);
}

// Claimed elements stay in the queue, so that a stopped dequeue loses none. They take no room, so
// that a batch may be larger than the capacity.
int64_t Queue::claimed() const {
  if (dequeues_.empty()) return 0;
  return std::clamp<int64_t>(std::ssize(elements_) - spec_.reserve, 0, dequeues_.front().count);
}

void Queue::serve(Requests& finished) {
  for (;;) {
    if (!enqueues_.empty() && serve_enqueue(enqueues_.front())) {
      finished.splice(finished.end(), enqueues_, enqueues_.begin());
    } else if (!dequeues_.empty() && serve_dequeue(dequeues_.front())) {
      finished.splice(finished.end(), dequeues_, dequeues_.begin());
    } else {
      return;
    }
  }
}

bool Queue::serve_enqueue(Request& request) {
  while (!request.elements.empty() && std::ssize(elements_) - claimed() < spec_.capacity) {
    elements_.push_back(std::move(request.elements.front()));
    request.elements.pop_front();
  }
  return request.elements.empty();
}

bool Queue::serve_dequeue(Request& request) {
  // Its step may have been stopped although its own callback has yet to run.
  if (request.stop.stop_requested()) {
    request.error = stopped();
    return true;
  }
  const bool is_final = is_closed_ && enqueues_.empty();
  const int64_t available = std::ssize(elements_) - (is_final ? 0 : spec_.reserve);
  if (available < request.count && !is_final) return false;
  if (available < request.at_least) {
    request.error =
        Error(Code::out_of_range, cat("the queue ", quote(name_), " is closed, and has ", available,
                                      " of the ", request.count, " elements that were asked for"));
    return true;
  }
  while (std::ssize(request.elements) < std::min(request.count, available)) {
    if (spec_.shuffles) std::swap(elements_.front(), elements_[random_() % elements_.size()]);
    request.elements.push_back(std::move(elements_.front()));
    elements_.pop_front();
  }
  return true;
}

}  // namespace weft
