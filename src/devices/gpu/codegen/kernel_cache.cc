// One file for each kernel, named by a hash of all that decides its binary.

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <farmhash.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <optional>
#include <thread>

#include "devices/gpu/codegen/compiler.h"
#include "formats/files.h"

namespace weft::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_compilers = 16;

std::string digest(std::string_view bytes) {
  const util::uint128_t hash = util::Fingerprint128(bytes.data(), bytes.size());
  return absl::StrFormat("%016x%016x", util::Uint128High64(hash), util::Uint128Low64(hash));
}

std::optional<fs::path> cache_folder() {
  for (const auto& [variable, below] : {std::pair{"WEFT_CACHE_DIR", "kernels"},
                                        {"XDG_CACHE_HOME", "weft/kernels"},
                                        {"HOME", ".cache/weft/kernels"}}) {
    const char* value = std::getenv(variable);
    if (value && *value) return fs::path(value) / below;
  }
  return std::nullopt;
}

// A file holds its image's digest, then the image: the driver trusts what it is given.
std::optional<std::string> read_image(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  try {
    const std::string content = read_file(path);
    std::string image = content.substr(std::min(content.size(), digest("").size()));
    if (content.starts_with(digest(image))) return image;
  } catch (const Error&) {
    // It is compiled again.
  }
  return std::nullopt;
}

void write_image(const fs::path& path, const std::string& image) {
  try {
    create_folder(path.parent_path());
    replace_file(path, digest(image) + image);
  } catch (const Error&) {
    // Without a cache, the next process only starts more slowly.
  }
}

}  // namespace

std::vector<std::string> compile_kernels(std::span<const KernelSource> kernels, int architecture) {
  const std::optional<fs::path> folder = cache_folder();
  const std::string settings =
      nvrtc_version() + absl::StrJoin(compiler_options(architecture, Effort::full), " ");
  const auto source_of = [&](std::size_t i) { return module_source(kernels.subspan(i, 1)); };
  const auto path_of = [&](std::size_t i) { return *folder / digest(settings + source_of(i)); };

  std::vector<std::string> images(kernels.size());
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (std::optional<std::string> image = folder ? read_image(path_of(i)) : std::nullopt) {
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
      if (folder) write_image(path_of(i), images[i]);
    }
  };
  const std::size_t compilers =
      std::min({missing.size(), max_compilers, std::size_t{std::thread::hardware_concurrency()}});
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < compilers; ++i) others.push_back(std::async(work));
  work();
  for (std::future<void>& other : others) other.get();
  return images;
}

}  // namespace weft::gpu
