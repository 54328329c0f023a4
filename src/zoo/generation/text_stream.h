#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace weft::zoo {

// A growing text that ends before its first stop string.
class TextStream {
 public:
  explicit TextStream(std::vector<std::string> stops) : stops_(std::move(stops)) {}

  // Gives the text that is settled by this. What may be the start of a stop string is held back,
  // unless this `is_last`. The result is valid until the next call.
  std::string_view append(std::string_view piece, bool is_last) {
    if (has_stopped_) return {};
    text_ += piece;
    std::size_t end = std::string::npos;
    for (const std::string& stop : stops_) end = std::min(end, text_.find(stop, settled_));
    has_stopped_ = end != std::string::npos;
    if (has_stopped_) text_.resize(end);
    const std::size_t start = settled_;
    if (has_stopped_ || is_last) settled_ = text_.size();
    while (settled_ < text_.size() && !may_stop_at(settled_)) ++settled_;
    return std::string_view(text_).substr(start, settled_ - start);
  }

  bool has_stopped() const { return has_stopped_; }
  std::string settled() const { return text_.substr(0, settled_); }

 private:
  bool may_stop_at(std::size_t start) const {
    const std::string_view rest = std::string_view(text_).substr(start);
    return std::ranges::any_of(stops_,
                               [&](const std::string& stop) { return stop.starts_with(rest); });
  }

  std::vector<std::string> stops_;
  std::string text_;
  std::size_t settled_ = 0;
  bool has_stopped_ = false;
};

}  // namespace weft::zoo
