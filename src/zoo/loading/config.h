#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/shape.h"

namespace weft::zoo {

// An object of a JSON file of settings. Errors name the file and the key. A null value counts as
// missing, and a missing one that has no fallback is an error.
class Config {
 public:
  // With no keys.
  Config();
  Config(const std::string& file, const std::string& json_text);
  static Config read(const std::filesystem::path& path);
  static Config read_if_there(const std::filesystem::path& path);

  bool has(const std::string& key) const;
  bool is_null(const std::string& key) const;
  bool is_section(const std::string& key) const;
  std::vector<std::string> keys() const;

  // From 1 to 2^28.
  std::int64_t size(const std::string& key, std::optional<std::int64_t> fallback = {}) const;
  std::int64_t integer(const std::string& key, std::optional<std::int64_t> fallback = {}) const;
  double number(const std::string& key, std::optional<double> fallback = {}) const;
  double positive(const std::string& key, std::optional<double> fallback = {}) const;
  bool flag(const std::string& key, bool fallback) const;
  std::string text(const std::string& key, std::optional<std::string> fallback = {}) const;
  // Has no keys if it is missing.
  Config section(const std::string& key) const;

  // These take a list, a single value or nothing.
  Dims sizes(const std::string& key) const;
  Dims integers(const std::string& key) const;
  std::vector<double> numbers(const std::string& key) const;
  std::vector<std::string> texts(const std::string& key) const;
  // Of a file that is a list of objects.
  std::vector<Config> items() const;

  // Throws UNIMPLEMENTED, with the key and its value, unless `is_supported`.
  void support(const std::string& key, bool is_supported) const;
  // Throws INVALID_ARGUMENT unless `holds`. `must` is such as "be even".
  void check(const std::string& key, bool holds, const std::string& must) const;

 private:
  struct Node;
  explicit Config(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  std::shared_ptr<const Node> node_;
};

}  // namespace weft::zoo
