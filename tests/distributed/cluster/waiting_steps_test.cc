// Saves and restores beside steps that wait for a queue, in one process and on a cluster.

#include <future>

#include "support/local_cluster.h"
#include "support/scratch_folder.h"

namespace weft::test {
namespace {

struct TwoCounters {
  Session open() const { return GENERATE(false, true) ? cluster.session(g) : Session(g); }

  static std::pair<float, float> counts(const Session& session) {
    NamedTensors values = get_variables(session);
    return {values["first"].item<float>(), values["second"].item<float>()};
  }

  const LocalCluster cluster;
  Graph g;
  const Variable first = counter_on(g, ps0, "first"), second = counter_on(g, ps1, "second");
  const Queue queue{g, worker0};
  const Effect push = queue.push(g.constant(Tensor::scalar(1.f)));
};

TEST_CASE_METHOD(TwoCounters, "a step that is starved of input has changed no variable") {
  const Effect count = first.assign_add(1.f);
  const Value counted = [&] {
    const auto order = g.after({count});
    return first.read();
  }();
  const Effect update = second.assign_add(counted * queue.pop());
  Session session = open();
  const Step step = session.prepare({.effects = {count, update}});
  auto starved = std::async(std::launch::async, [&] { step({}, {.timeout = 60s}); });
  std::this_thread::sleep_for(50ms);
  CHECK(counts(session) == std::pair(0.f, 0.f));

  set_variable(session, "first", Tensor::scalar(6.f));
  session.run({.effects = {push}});
  starved.get();
  CHECK(counts(session) == std::pair(7.f, 7.f));
}

TEST_CASE_METHOD(TwoCounters, "a step that waits to hand over its result holds up no save") {
  const Value sum = first.read() + second.read();
  const Effect given = queue.push(sum);
  const Value taken = [&] {
    const auto order = g.after({given});
    return Queue(g, worker1).pop();
  }();
  Session session = open();
  const Step step = session.prepare({.fetches = {taken}});
  std::stop_source source;
  auto waiting = std::async(std::launch::async, [&] { step({}, {.stop = source.get_token()}); });
  session.run({.fetches = {queue.pop()}});
  CHECK(counts(session) == std::pair(0.f, 0.f));
  source.request_stop();
  CHECK(error_from([&] { waiting.get(); }).code() == Code::cancelled);
}

TEST_CASE_METHOD(TwoCounters, "a step is never saved between two of its updates") {
  const Queue begun(g, worker1);
  const Effect count = first.assign_add(1.f);
  const Effect signal = [&] {
    const auto order = g.after({count});
    return begun.push(first.read());
  }();
  const Effect update = second.assign_add(queue.pop());
  const Value has_begun = begun.pop();
  Session session = open();
  const Step step = session.prepare({.effects = {signal, update}});
  const Step feed = session.prepare({.effects = {push}});
  auto halfway = std::async(std::launch::async, [&] { step({}, {.timeout = 60s}); });
  session.run({.fetches = {has_begun}});

  SECTION("so a save waits for it") {
    const std::jthread feeder([&] {
      std::this_thread::sleep_for(1500ms);
      feed();
    });
    CHECK(counts(session) == std::pair(1.f, 1.f));
  }
  SECTION("but not for ever") {
    CHECK(error_from([&] { counts(session); }).code() == Code::failed_precondition);
    feed();
    halfway.wait();
    CHECK(counts(session) == std::pair(1.f, 1.f));
  }
  halfway.get();
}

}  // namespace
}  // namespace weft::test
