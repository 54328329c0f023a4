#include "graph/ir/device_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <vector>

#include "core/text.h"

namespace weft {
namespace {

bool read_number(const std::string& text, std::optional<int>& number) {
  int value = 0;
  if (text == "*") return true;
  if (!absl::SimpleAtoi(text, &value) || value < 0) return false;
  number = value;
  return true;
}

bool read_part(const std::string& part, DeviceName& name) {
  std::vector<std::string> fields = absl::StrSplit(part, ':');
  const std::string key = absl::AsciiStrToLower(fields[0]);
  if (fields.size() == 2 && key == "job") return name.job.emplace(fields[1]).size() > 0;
  if (fields.size() == 2 && key == "replica") return read_number(fields[1], name.replica);
  if (fields.size() == 2 && key == "task") return read_number(fields[1], name.task);
  if (key == "device") fields.erase(fields.begin());
  if (fields.empty() || fields.size() > 2 || fields[0].empty()) return false;
  if (fields[0] != "*") name.type = absl::AsciiStrToUpper(fields[0]);
  return fields.size() == 1 || read_number(fields[1], name.index);
}

}  // namespace

std::optional<DeviceName> DeviceName::parse(std::string_view text) {
  DeviceName name;
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), '/', absl::SkipEmpty());
  for (const std::string& part : parts) {
    if (!read_part(part, name)) return std::nullopt;
  }
  return name;
}

DeviceName DeviceName::within(const DeviceName& outer) const {
  const auto either = [](const auto& own, const auto& other) { return own ? own : other; };
  return {either(job, outer.job), either(replica, outer.replica), either(task, outer.task),
          either(type, outer.type), either(index, outer.index)};
}

bool DeviceName::agrees_with(const DeviceName& other) const {
  const auto agree = [](const auto& a, const auto& b) { return !a || !b || *a == *b; };
  return agree(job, other.job) && agree(replica, other.replica) && agree(task, other.task) &&
         agree(type, other.type) && agree(index, other.index);
}

std::string to_string(const DeviceName& name) {
  std::string text;
  if (name.job) text += cat("/job:", *name.job);
  if (name.replica) text += cat("/replica:", *name.replica);
  if (name.task) text += cat("/task:", *name.task);
  if (name.type || name.index) {
    text += cat("/device:", name.type.value_or("*"), ':', name.index ? cat(*name.index) : "*");
  }
  return text;
}

}  // namespace weft
