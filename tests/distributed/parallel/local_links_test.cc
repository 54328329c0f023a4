#include "distributed/collectives/local_links.h"

#include <catch2/catch.hpp>

#include <future>

#include "formats/files.h"

namespace weft::test {
namespace {

TEST_CASE("a local link hears only a caller that knows its secret") {
  std::stop_source stop;
  std::promise<std::string> heard;
  const auto ignore = [](auto&&...) {};
  LocalLinks listener(
      [&](std::uint32_t tag, const Tensor& bytes) {
        heard.set_value(cat(tag, as_text(bytes.bytes())));
      },
      ignore, stop.get_token());
  LocalLinks caller(ignore, ignore, stop.get_token());
  std::string guess = listener.invitation(), flood(32 << 20, 'x'), greeting = "hello";
  guess.back() = '?';
  CHECK(!caller.send(guess, 1, std::as_writable_bytes(std::span(flood))));
  CHECK(caller.send(listener.invitation(), 2, std::as_writable_bytes(std::span(greeting))));
  CHECK(heard.get_future().get() == "2hello");
  stop.request_stop();
}

}  // namespace
}  // namespace weft::test
