#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace weft::test {

// Makes the bytes of a GGUF file. A key that is set again keeps only its last value.
class GgufWriter {
 public:
  template <class Number>
  static std::string raw(Number value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  }
  static std::string raw(const std::string& text) { return raw(std::uint64_t{text.size()}) + text; }

  GgufWriter& typed(const std::string& key, std::uint32_t type, const std::string& bytes) {
    values_[key] = raw(type) + bytes;
    return *this;
  }
  GgufWriter& integer(const std::string& key, std::uint32_t value) {
    return typed(key, 4, raw(value));
  }
  GgufWriter& flag(const std::string& key, bool value) { return typed(key, 7, raw(value)); }
  GgufWriter& text(const std::string& key, const std::string& value) {
    return typed(key, 8, raw(value));
  }
  // Of strings, floats or 32-bit integers.
  template <class Element>
  GgufWriter& array(const std::string& key, const std::vector<Element>& values) {
    const std::uint32_t type = std::is_integral_v<Element> ? 5 : sizeof(Element) == 4 ? 6 : 8;
    std::string bytes = raw(type) + raw(std::uint64_t{values.size()});
    for (const Element& value : values) bytes += raw(value);
    return typed(key, 9, bytes);
  }

  GgufWriter& tensor(const std::string& name, const std::vector<std::int64_t>& shape,
                     std::uint32_t format, const std::string& bytes) {
    align(data_);
    entries_ += raw(name) + raw(std::uint32_t(shape.size()));
    for (auto size = shape.rbegin(); size != shape.rend(); ++size) entries_ += raw(*size);
    entries_ += raw(format) + raw(std::uint64_t{data_.size()});
    data_ += bytes;
    ++tensors_;
    return *this;
  }

  std::string bytes(std::uint32_t version = 3) const {
    std::string file = "GGUF" + raw(version) + raw(tensors_) + raw(std::uint64_t{values_.size()});
    for (const auto& [key, value] : values_) file += raw(key) + value;
    align(file += entries_);
    return file + data_;
  }

 private:
  static void align(std::string& bytes) { bytes.resize((bytes.size() + 31) / 32 * 32); }

  std::map<std::string, std::string> values_;
  std::uint64_t tensors_ = 0;
  std::string entries_, data_;
};

}  // namespace weft::test
