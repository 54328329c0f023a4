// A short, seeded run of each fuzz target. If WEFT_CORPUS names a folder, the seeds are left there.

#include "fuzz/seeds.h"

#include <catch2/catch.hpp>

#include <fstream>
#include <random>

#include "core/text.h"
#include "fuzz/mutator.h"

namespace weft::fuzz {
namespace {

void write_corpus(const std::filesystem::path& folder, const std::vector<Parts>& seeds) {
  std::filesystem::create_directories(folder);
  for (std::size_t i = 0; i < seeds.size(); ++i)
    std::ofstream(folder / cat("seed_", i), std::ios::binary) << joined(seeds[i]);
}

TEST_CASE("damaged files and requests give errors", "[fuzz]") {
  for (const Target& target : targets()) {
    DYNAMIC_SECTION(target.name) {
      const std::vector<Parts> seeds = seeds_of(target.name);
      if (const char* corpus = std::getenv("WEFT_CORPUS"))
        write_corpus(std::filesystem::path(corpus) / target.name, seeds);
      // The targets get far only if their seeds are sound.
      for (std::size_t i = 0; i < std::min<std::size_t>(seeds.size(), 9); ++i) {
        INFO("seed " << i);
        CHECK_NOTHROW(target.run(seeds[i]));
      }

      std::mt19937 random(1);
      const auto damage = [&](std::string& bytes) {
        if (bytes.empty() || random() % 8 == 0) return bytes.resize(random() % (bytes.size() + 4));
        bytes[random() % bytes.size()] = static_cast<char>(random());
      };
      for (std::uint32_t trial = 0; trial < 150; ++trial) {
        const std::string input =
            mutated(target, joined(seeds[random() % seeds.size()]), trial, damage);
        INFO("trial " << trial);
        CHECK_NOTHROW(attempt([&] { target.run(parts_of(input)); }));
      }
    }
  }
}

}  // namespace
}  // namespace weft::fuzz
