#include <farmhash.h>

#include "ops/io/wire.h"
#include "ops/op_case.h"

namespace weft::testing {
namespace {

std::string print_of(const std::string& bytes) {
  return bytes_of(util::Fingerprint64(bytes.data(), bytes.size()));
}

Tensors rows_of(const std::string& bytes) {
  return {Tensor::of(std::vector<std::uint8_t>(bytes.begin(), bytes.end()),
                     {std::ssize(bytes) / 8, 8})};
}

const OpCases cases([] {
  const Tensor method = text("farmhash64"), words = strings({"ash", ""});
  const std::string each = print_of("ash") + print_of("");
  return std::vector<OpCase>{{
      .op = "Fingerprint",
      .samples = {{{words, method}, {}, rows_of(each)},
                  {{words.reshaped({1, 2}), method}, {}, rows_of(print_of(each))},
                  {{ints({1, 2, 3, 4}, {2, 2}), method},
                   {},
                   rows_of(print_of(bytes_of(1) + bytes_of(2)) +
                           print_of(bytes_of(3) + bytes_of(4)))},
                  {{ints({}), method}, {}, rows_of("")}},
      .rejects = {{{words, text("md5")}, {}, "method must be"}, {{integer(1), method}, {}, "rank"}},
  }};
});

}  // namespace
}  // namespace weft::testing
