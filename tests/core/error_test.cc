#include <catch2/catch.hpp>

#include <stdexcept>

#include "core/text.h"

namespace weft {
namespace {

template <class Exception>
Error as_error(const Exception& exception) {
  try {
    throw exception;
  } catch (...) {
    return current_error();
  }
}

TEST_CASE("an error reads as its place, its code and its message") {
  const Error error(Code::not_found, "no such thing", "node", {"train.cc", 15});
  CHECK(std::string(error.what()) == "train.cc:15: NOT_FOUND: no such thing");
  CHECK(as_error(error).node() == "node");
  CHECK(here().line == __LINE__);
  CHECK_NOTHROW(require(true, "unused"));
  CHECK_THROWS_WITH(require(false, "got ", f32, Shape{dynamic, 2}, ' ', Dims{1, -1}, ' ', 0.5),
                    "INVALID_ARGUMENT: got f32[?,2] [1,-1] 0.5");
}

TEST_CASE("any exception becomes an error") {
  CHECK(as_error(std::bad_alloc()).code() == Code::resource_exhausted);
  CHECK(as_error(std::length_error("vector")).code() == Code::resource_exhausted);
  CHECK(std::string(as_error(std::runtime_error("oh")).what()) == "INTERNAL: oh");
  CHECK(as_error(42).code() == Code::internal);
}

TEST_CASE("quoted text keeps its letters and escapes its control characters") {
  CHECK(quote("é \"a\"\n\x1B") == R"("é \"a\"\n\033")");
  CHECK(quote("\xC2\x9B \xFF") == R"("\302\233 \377")");
  const std::string turns_around{'\xE2', '\x80', '\xAE'};
  CHECK(Error(Code::internal, "é\x1B[0m\n" + turns_around).message() ==
        "é\\033[0m\n\\342\\200\\256");
}

TEST_CASE("a wrong name is offered the nearest right ones") {
  const std::string_view names[] = {"labels", "images", "logits", "dense/kernel"};
  CHECK(suggest("logit", names).starts_with("; did you mean \"logits\", "));
  CHECK(suggest("logit", names).find("kernel") == std::string::npos);
  CHECK(suggest("x", std::span(names, 1)) == "; did you mean \"labels\"?");
  CHECK(suggest("x", {}).empty());
}

}  // namespace
}  // namespace weft
