#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft {

// A device's name, such as "/job:worker/task:1/device:GPU:0". Parts that are left out match any.
struct DeviceName {
  std::optional<std::string> job;
  std::optional<int> replica;
  std::optional<int> task;
  // In capitals.
  std::optional<std::string> type;
  std::optional<int> index;

  // Takes the short forms "/cpu:0" and "GPU:1" too, in either case. Empty if it is no such name.
  static std::optional<DeviceName> parse(std::string_view text);

  // This name, with the parts that it leaves out taken from `outer`.
  DeviceName within(const DeviceName& outer) const;
  // Whether no part that both names give differs.
  bool agrees_with(const DeviceName& other) const;
};

std::string to_string(const DeviceName& name);

}  // namespace weft
