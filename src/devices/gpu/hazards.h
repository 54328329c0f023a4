#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace weft::gpu {

// Finds which calls of a list must wait for which, from the memory that they touch.
class Hazards {
 public:
  // Bytes from one of a launch's bases. No two bases share memory that is written.
  struct Touch {
    int base;
    std::uint64_t begin, end;
    bool is_write;
  };

  // Adds the next call. Gives the earlier ones that it must follow, the latest first, less most of
  // those that the others imply.
  std::vector<int> add(std::span<const Touch> touches);

 private:
  // The users of the bytes from its key up to the next key.
  struct Users {
    int writer = -1;
    std::vector<int> readers;
  };
  using Ranges = std::map<std::pair<int, std::uint64_t>, Users>;
  // Bit i says that a call follows the one i places before it.
  using Ancestors = std::bitset<1024>;

  Ranges::iterator split_at(int base, std::uint64_t offset);

  Ranges ranges_{{{-1, 0}, {}}};
  std::vector<Ancestors> ancestors_;
};

}  // namespace weft::gpu
