// libFuzzer's entry points. The environment variable WEFT_FUZZ names the target.

#include <cstdlib>
#include <cstring>

#include "fuzz/mutator.h"

namespace {

using namespace weft::fuzz;

const Target& chosen() {
  const char* const name = std::getenv("WEFT_FUZZ");
  static const Target& target = target_named(name ? name : "");
  return target;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const Target& target = chosen();
  attempt([&] { target.run(parts_of({data, size})); });
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  const std::string input = mutated(chosen(), {data, size}, seed, [](std::string& bytes) {
    const std::size_t old_size = bytes.size();
    bytes.resize(old_size + 64);
    bytes.resize(LLVMFuzzerMutate(bytes.data(), old_size, bytes.size()));
  });
  return input.copy(data, max_size);
}
// NOLINTEND(readability-identifier-naming)
