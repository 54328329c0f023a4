#include "zoo/loading/config.h"

#include <nlohmann/json.hpp>

#include <fstream>

#include "zoo/errors.h"

namespace weft::zoo {
namespace {

using nlohmann::json;

constexpr int max_depth = 64;
constexpr std::int64_t max_size = 1 << 28;

bool is_integer(const json& value) { return value.is_number_integer(); }
bool is_number(const json& value) { return value.is_number(); }
bool is_text(const json& value) { return value.is_string(); }
bool is_size(const json& value) { return is_integer(value) && value >= 1 && value <= max_size; }

}  // namespace

struct Config::Node {
  using Test = bool (*)(const json&);

  const json* find(const std::string& key) const {
    const auto found = value.find(key);
    return found == value.end() || found->is_null() ? nullptr : &*found;
  }

  // Such as: "config.json": "n_head" is 0
  std::string describe(const std::string& key) const {
    const json* found = find(key);
    return cat(file, ": ", quote(prefix + key), " is ",
               found ? found->dump(-1, ' ', true).substr(0, 200) : "missing");
  }

  template <class T>
  T one(const std::string& key, const std::optional<T>& fallback, Test is_right,
        const char* kind) const {
    const json* found = find(key);
    if (!found && fallback) return *fallback;
    if (!found || !is_right(*found))
      fail(Code::invalid_argument, describe(key), ", and must be ", kind);
    return found->get<T>();
  }

  template <class T>
  std::vector<T> list(const std::string& key, Test is_right, const char* kind) const {
    const json* found = find(key);
    if (!found) return {};
    const json all = found->is_array() ? *found : json::array({*found});
    if (!std::all_of(all.begin(), all.end(), is_right))
      fail(Code::invalid_argument, describe(key), ", and must be a list of ", kind);
    return all.get<std::vector<T>>();
  }

  std::string file, prefix;
  json value;
};

Config::Config() : Config("", "{}") {}

Config::Config(const std::string& file, const std::string& json_text) {
  const auto limit_depth = [&](int depth, json::parse_event_t, json&) {
    require(depth <= max_depth, file, " is nested too deeply");
    return true;
  };
  try {
    node_ = std::make_shared<const Node>(Node{file, "", json::parse(json_text, limit_depth)});
  } catch (const json::exception& error) {
    fail(Code::invalid_argument, file, " is not JSON: ", quote(error.what()));
  }
  require(node_->value.is_structured(), file, " is not a JSON object");
}

Config Config::read(const std::filesystem::path& path) {
  std::error_code error;
  std::ifstream file;
  if (is_regular_file(path, error)) file.open(path);
  if (!file.is_open()) fail(Code::not_found, "cannot read ", path);
  std::ostringstream text;
  text << file.rdbuf();
  return {cat(path), text.str()};
}

Config Config::read_if_there(const std::filesystem::path& path) {
  std::error_code error;
  return exists(path, error) ? read(path) : Config(cat(path), "{}");
}

bool Config::has(const std::string& key) const { return node_->find(key) != nullptr; }
bool Config::is_null(const std::string& key) const {
  return node_->value.contains(key) && !has(key);
}
bool Config::is_section(const std::string& key) const {
  return has(key) && node_->find(key)->is_object();
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> keys;
  for (const auto& item : node_->value.items()) keys.push_back(item.key());
  return keys;
}

std::int64_t Config::size(const std::string& key, std::optional<std::int64_t> fallback) const {
  return node_->one(key, fallback, is_size, "a size from 1 to 2^28");
}

std::int64_t Config::integer(const std::string& key, std::optional<std::int64_t> fallback) const {
  return node_->one(key, fallback, is_integer, "an integer");
}

double Config::number(const std::string& key, std::optional<double> fallback) const {
  return node_->one(key, fallback, is_number, "a number");
}

double Config::positive(const std::string& key, std::optional<double> fallback) const {
  const auto is_positive = [](const json& value) { return is_number(value) && value > 0; };
  return node_->one(key, fallback, is_positive, "a positive number");
}

bool Config::flag(const std::string& key, bool fallback) const {
  const auto is_flag = [](const json& value) { return value.is_boolean(); };
  return node_->one<bool>(key, fallback, is_flag, "true or false");
}

std::string Config::text(const std::string& key, std::optional<std::string> fallback) const {
  return node_->one(key, fallback, is_text, "a string");
}

Config Config::section(const std::string& key) const {
  check(key, !has(key) || is_section(key), "be an object");
  return Config(std::make_shared<const Node>(
      Node{node_->file, node_->prefix + key + '.', has(key) ? *node_->find(key) : json::object()}));
}

Dims Config::sizes(const std::string& key) const {
  return node_->list<std::int64_t>(key, is_size, "sizes");
}

Dims Config::integers(const std::string& key) const {
  return node_->list<std::int64_t>(key, is_integer, "integers");
}

std::vector<double> Config::numbers(const std::string& key) const {
  return node_->list<double>(key, is_number, "numbers");
}

std::vector<std::string> Config::texts(const std::string& key) const {
  return node_->list<std::string>(key, is_text, "strings");
}

std::vector<Config> Config::items() const {
  std::vector<Config> items;
  for (const json& item : node_->value) {
    items.push_back(
        Config(std::make_shared<const Node>(Node{node_->file, cat(items.size(), '.'), item})));
  }
  return items;
}

void Config::support(const std::string& key, bool is_supported) const {
  if (!is_supported) fail(Code::unimplemented, node_->describe(key), ", which is not supported");
}

void Config::check(const std::string& key, bool holds, const std::string& must) const {
  if (!holds) fail(Code::invalid_argument, node_->describe(key), ", and must ", must);
}

}  // namespace weft::zoo
