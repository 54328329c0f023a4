#include "weft/signature.h"

#include "core/text.h"

namespace weft {
namespace {

const Value& find_key(const std::map<std::string, Value>& keys, std::string_view name,
                      const char* kind) {
  if (const auto found = keys.find(std::string(name)); found != keys.end()) return found->second;
  std::string all;
  std::vector<std::string_view> names;
  for (const auto& [key, value] : keys) {
    all += (all.empty() ? "" : ", ") + quote(key);
    names.push_back(key);
  }
  constexpr std::size_t max_listed = 8;
  fail(
      Code::not_found, "the signature has no ", kind, ' ', quote(name),
      keys.size() > max_listed ? suggest(name, names) : "; it has " + (all.empty() ? "none" : all));
}

}  // namespace

const Value& Signature::input(std::string_view name) const {
  return find_key(inputs, name, "input");
}

const Value& Signature::output(std::string_view name) const {
  return find_key(outputs, name, "output");
}

}  // namespace weft
