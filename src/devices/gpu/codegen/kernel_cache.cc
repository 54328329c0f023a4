// One file for each kernel, named by a hash of all that decides its binary.

#include <absl/strings/str_join.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "devices/gpu/codegen/compiler.h"
#include "formats/cache.h"

namespace weft::gpu {
namespace {

constexpr std::size_t max_compilers = 16;
constexpr std::uintmax_t max_cache_bytes = 256 << 20;

}  // namespace

std::vector<std::string> compile_kernels(std::span<const KernelSource> kernels, int architecture) {
  const std::string settings =
      nvrtc_version() + absl::StrJoin(compiler_options(architecture, Effort::full), " ");
  const auto source_of = [&](std::size_t i) { return module_source(kernels.subspan(i, 1)); };

  std::vector<std::string> images(kernels.size());
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (std::optional<std::string> image = read_cached("kernels", settings + source_of(i))) {
      images[i] = std::move(*image);
    } else {
      missing.push_back(i);
    }
  }

  std::atomic<std::size_t> taken = 0;
  const auto work = [&] {
    for (std::size_t next = taken++; next < missing.size(); next = taken++) {
      const std::size_t i = missing[next];
      images[i] = compile_module(source_of(i), architecture);
      write_cached("kernels", settings + source_of(i), images[i]);
    }
  };
  const std::size_t compilers =
      std::min({missing.size(), max_compilers, std::size_t{std::thread::hardware_concurrency()}});
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < compilers; ++i) others.push_back(std::async(work));
  work();
  for (std::future<void>& other : others) other.get();
  static std::once_flag pruned;
  if (!missing.empty()) std::call_once(pruned, prune_cache, "kernels", max_cache_bytes);
  return images;
}

}  // namespace weft::gpu
