#include <algorithm>
#include <future>
#include <numeric>
#include <thread>

#include "ops/state/live_graph.h"

namespace weft::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using DTypes = std::vector<DType>;
using Shapes = std::vector<Shape>;

const Scenario scenario{"FIFOQueueV2",        "PaddingFIFOQueueV2", "RandomShuffleQueueV2",
                        "QueueEnqueueV2",     "QueueEnqueueManyV2", "QueueDequeueV2",
                        "QueueDequeueManyV2", "QueueDequeueUpToV2", "QueueCloseV2",
                        "QueueSizeV2",        "QueueIsClosedV2"};

// A queue of f64 scalars, and prepared steps for it, which any thread may call.
class NumberQueue {
 public:
  NumberQueue(LiveGraph& live, Attrs attrs, const char* op = "FIFOQueueV2") : live_(live) {
    attrs.insert(attrs.end(), {types_, {"shapes", Shapes{Shape()}}});
    handle = live.graph.apply(op, {}, attrs)[0];
    const Value batch = live.graph.input("batch", f64, {dynamic});
    const Value count = live.graph.input("count", i32, {});
    put_ = live.session.prepare(
        {.feeds = {batch}, .effects = {live.graph.effect("QueueEnqueueManyV2", {handle, batch})}});
    take_ = live.session.prepare(
        {.feeds = {count}, .fetches = apply("QueueDequeueManyV2", {handle, count}, {types_})});
  }

  void put(const Numbers& batch, const RunOptions& options = {}) const {
    (*put_)({values(batch)}, options);
  }
  Numbers take(int count, const RunOptions& options = {}) const {
    return numbers_in((*take_)({integer(count)}, options)[0]);
  }
  Numbers take_up_to(int count) {
    return numbers_in(live_.get("QueueDequeueUpToV2", handle, {integer(count)}, {types_})[0]);
  }
  void close(bool cancel = false) {
    live_.run("QueueCloseV2", handle, {}, {{"cancel_pending_enqueues", cancel}});
  }
  int size() { return live_.get("QueueSizeV2", handle)[0].item<int>(); }
  void await_size(int wanted) {
    while (size() != wanted) std::this_thread::sleep_for(1ms);
  }

  Value handle;

 private:
  const Attrs::value_type types_ = {"component_types", DTypes{f64}};
  LiveGraph& live_;
  std::optional<Step> put_;
  std::optional<Step> take_;
};

template <class Work>
auto in_background(Work work) {
  return std::async(std::launch::async, work);
}

template <class Result>
bool is_waiting(const std::future<Result>& step) {
  return step.wait_for(20ms) == std::future_status::timeout;
}

TEST_CASE("a FIFO queue gives elements of several components in order") {
  LiveGraph live;
  const Attrs types = {{"component_types", DTypes{f64, DType::string}}};
  const Value queue = live.graph.apply("FIFOQueueV2", {}, types)[0];
  const Value x = live.graph.input("x", f64, {dynamic});
  const Effect put = live.graph.effect("QueueEnqueueV2", live.constants({text("a")}, {queue, x}));
  Numbers memory = {1, 2};
  live.session.run({.feeds = {{x, Tensor::wrap(std::span(memory), {2})}}, .effects = {put}});
  memory[0] = 100;
  live.run("QueueEnqueueManyV2", queue, {values({3, 4}), strings({"b", "c"})});
  CHECK(live.get("QueueSizeV2", queue)[0].item<int>() == 3);
  const Step take = live.session.prepare({.fetches = apply("QueueDequeueV2", {queue}, types)});
  CHECK(numbers_in(take()[0]) == Numbers{1, 2});
  CHECK(texts_in(take()[1]) == Texts{"b"});
  CHECK(numbers_in(take()[0]) == Numbers{4});
  CHECK_THROWS_WITH(live.get("QueueDequeueManyV2", queue, {integer(1)}, types),
                    Contains("must have shapes"));
}

TEST_CASE("a padding queue pads each batch to its largest element") {
  LiveGraph live;
  const Attrs types = {{"component_types", DTypes{f64}}};
  const Value queue = live.graph.apply("PaddingFIFOQueueV2", {},
                                       {types[0], {"shapes", Shapes{Shape{dynamic, dynamic}}}})[0];
  for (const Tensor& element :
       {values({1, 2}, {1, 2}), values({3, 4}, {2, 1}), Tensor(f64, {0, 1})})
    live.run("QueueEnqueueV2", queue, {element});
  const Tensor batch = live.get("QueueDequeueManyV2", queue, {integer(3)}, types)[0];
  CHECK(batch.shape() == Shape{3, 2, 2});
  CHECK(numbers_in(batch) == Numbers{1, 2, 0, 0, 3, 0, 4, 0, 0, 0, 0, 0});
  CHECK(live.get("QueueDequeueManyV2", queue, {integer(0)}, types)[0].shape() == Shape{0, 0, 0});
}

TEST_CASE("a shuffling queue holds some elements back until it is closed") {
  Numbers all(30);
  std::iota(all.begin(), all.end(), 0);
  const auto shuffled = [&](int seed) {
    LiveGraph live(SessionOptions{});
    NumberQueue queue(live, {{"min_after_dequeue", 10}, {"seed", seed}}, "RandomShuffleQueueV2");
    queue.put(all);
    Numbers taken = queue.take(20);
    CHECK_THROWS_WITH(queue.take(1, {.timeout = 10ms}), Contains("DEADLINE_EXCEEDED"));
    queue.close();
    for (const double number : queue.take(10)) taken.push_back(number);
    return taken;
  };
  const Numbers first = shuffled(1);
  CHECK(first != all);
  CHECK(std::ranges::is_permutation(first, all));
  CHECK(shuffled(1) == first);
  CHECK(shuffled(2) != first);
}

TEST_CASE("a queue refuses elements and attributes that do not fit") {
  LiveGraph live;
  NumberQueue queue(live, {});
  CHECK_THROWS_WITH(live.run("QueueEnqueueV2", queue.handle, {values({1})}),
                    Contains("has shape [], not [1]"));
  CHECK_THROWS_WITH(live.run("QueueEnqueueV2", queue.handle, {integer(1)}),
                    Contains("is f64, not i32"));
  CHECK_THROWS_WITH(live.run("QueueEnqueueV2", queue.handle, {real(1), real(1)}),
                    Contains("1 components, not 2"));
  CHECK_THROWS_WITH(live.run("QueueEnqueueManyV2", queue.handle, {real(1)}),
                    Contains("rank 1 or more"));
  CHECK_THROWS_WITH(queue.take(-1), Contains("must not be negative"));
  CHECK_THROWS_WITH(
      NumberQueue(live, {{"capacity", 2}, {"min_after_dequeue", 2}}, "RandomShuffleQueueV2"),
      Contains("below the capacity"));
}

TEST_CASE("a dequeue waits for elements, and an enqueue for room") {
  LiveGraph live;
  NumberQueue queue(live, {{"capacity", 2}});
  auto batch = in_background([&] { return queue.take(3); });
  queue.put({1, 2});
  CHECK(is_waiting(batch));
  auto put = in_background([&] { queue.put({3, 4, 5, 6}); });
  CHECK(batch.get() == Numbers{1, 2, 3});
  CHECK(is_waiting(put));
  CHECK(queue.take(1) == Numbers{4});
  put.get();
  CHECK(queue.take(2) == Numbers{5, 6});
}

TEST_CASE("a waiting dequeue holds no thread, so its own step can feed it") {
  LiveGraph live({.threads = 1});
  const Attrs types = {{"component_types", DTypes{f64}}};
  const Value first = live.graph.apply("FIFOQueueV2", {}, types)[0];
  const Value second = live.graph.apply("FIFOQueueV2", {}, types)[0];
  const Value x = live.graph.input("x", f64, {});
  const Value result = apply("QueueDequeueV2", {second}, types)[0] + x;
  const Value relayed = apply("QueueDequeueV2", {first}, types)[0] * x;
  const Effects puts = {live.graph.effect("QueueEnqueueV2", {second, relayed}),
                        live.graph.effect("QueueEnqueueV2", {first, x + 1})};
  const Tensors got = live.session.run(
      {.feeds = {{x, real(3)}}, .fetches = {result}, .effects = puts}, {.timeout = 10s});
  CHECK(numbers_in(got[0]) == Numbers{15});
}

TEST_CASE("a closed queue takes nothing more, and gives what is left") {
  LiveGraph live;
  NumberQueue queue(live, {});
  queue.put({1, 2, 3});
  CHECK_FALSE(live.get("QueueIsClosedV2", queue.handle)[0].item<bool>());
  auto too_many = in_background([&] { return queue.take(4); });
  queue.await_size(0);
  queue.close();
  CHECK_THROWS_WITH(too_many.get(), Contains("OUT_OF_RANGE") && Contains("QueueDequeueManyV2"));
  CHECK(live.get("QueueIsClosedV2", queue.handle)[0].item<bool>());
  CHECK_THROWS_WITH(queue.put({4}), Contains("CANCELLED") && Contains("is closed"));
  CHECK(queue.take_up_to(2) == Numbers{1, 2});
  CHECK(queue.take_up_to(2) == Numbers{3});
  CHECK_THROWS_WITH(queue.take_up_to(2), Contains("OUT_OF_RANGE"));
}

TEST_CASE("closing a queue lets waiting enqueues finish, unless it cancels them") {
  const bool cancels = GENERATE(false, true);
  LiveGraph live;
  NumberQueue queue(live, {{"capacity", 1}});
  auto put = in_background([&] { queue.put({1, 2}); });
  queue.await_size(1);
  queue.close(cancels);
  if (cancels) {
    CHECK_THROWS_WITH(put.get(), Contains("CANCELLED"));
  } else {
    CHECK(is_waiting(put));
  }
  CHECK(queue.take_up_to(5) == (cancels ? Numbers{1} : Numbers{1, 2}));
}

TEST_CASE("a step that waits on a queue ends at its deadline, and takes no element") {
  LiveGraph live;
  NumberQueue queue(live, {{"capacity", 2}});
  queue.put({1});
  CHECK_THROWS_WITH(queue.take(2, {.timeout = 10ms}), Contains("DEADLINE_EXCEEDED"));
  queue.put({2});
  CHECK_THROWS_WITH(queue.put({3}, {.timeout = 10ms}), Contains("DEADLINE_EXCEEDED"));
  CHECK(queue.take(2, {.timeout = 10s}) == Numbers{1, 2});
  CHECK(queue.size() == 0);
}

TEST_CASE("a step that waits on a queue can be cancelled, and the next in line goes on") {
  LiveGraph live;
  NumberQueue queue(live, {});
  std::stop_source source;
  queue.put({1});
  auto stopped = in_background([&] { return queue.take(2, {.stop = source.get_token()}); });
  queue.await_size(0);
  auto next = in_background([&] { return queue.take(1); });
  CHECK(is_waiting(next));
  source.request_stop();
  CHECK_THROWS_WITH(stopped.get(), Contains("CANCELLED"));
  CHECK(next.get() == Numbers{1});
  CHECK_THROWS_WITH(queue.put({2}, {.stop = source.get_token()}), Contains("CANCELLED"));
  CHECK(queue.size() == 0);
}

TEST_CASE("an error elsewhere in a step ends its wait on a queue") {
  LiveGraph live;
  NumberQueue queue(live, {});
  const Value waiting =
      apply("QueueDequeueV2", {queue.handle}, {{"component_types", DTypes{f64}}})[0];
  const Value digits = live.graph.input("digits", DType::string, {});
  const RunSpec spec = {.feeds = {{digits, text("x")}},
                        .fetches = {waiting, apply("StringToNumber", {digits})[0]}};
  CHECK_THROWS_WITH(live.session.run(spec), Contains("is not a number"));
  queue.put({1});
  CHECK(queue.take(1) == Numbers{1});
}

TEST_CASE("many producers and consumers pass each element on exactly once") {
  constexpr int pairs = 3;
  constexpr int each = 300;
  LiveGraph live;
  const NumberQueue queue(live, {{"capacity", 4}});
  std::vector<std::future<void>> producers;
  std::vector<std::future<Numbers>> consumers;
  for (int first = 0; first < pairs * each; first += each) {
    producers.push_back(in_background([&, first] {
      for (double i = first; i < first + each; i += 2) queue.put({i, i + 1});
    }));
    consumers.push_back(in_background([&] {
      Numbers taken;
      while (taken.size() < each) std::ranges::copy(queue.take(5), std::back_inserter(taken));
      return taken;
    }));
  }
  Numbers taken;
  for (auto& consumer : consumers) std::ranges::copy(consumer.get(), std::back_inserter(taken));
  std::ranges::sort(taken);
  Numbers all(pairs * each);
  std::iota(all.begin(), all.end(), 0);
  CHECK(taken == all);
}

}  // namespace
}  // namespace weft::testing
