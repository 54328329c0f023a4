#include "zoo/text/json_file.h"

#include <charconv>
#include <cmath>

#include "zoo/read_only_file.h"
#include "zoo/text/limits.h"
#include "zoo/text/word_models.h"

namespace weft::zoo::text {
namespace {

constexpr std::size_t max_depth = 32, max_values = 1 << 22;

// The tokenizers package rounds a score's digits to a double, and then divides. That can be wrong
// in the last bit, which decides between ways to cut a word that would otherwise tie.
double as_the_package_reads(double value, std::string text) {
  const std::size_t point = text.find('.');
  if (point == text.npos) return value;
  const char* const end = text.erase(point, 1).data() + text.size();
  std::uint64_t digits = 0;
  const auto [stop, error] = std::from_chars(text.data() + (text[0] == '-'), end, digits);
  if (stop != end || error != std::errc()) return value;
  return std::copysign(double(digits) / std::pow(10.0, text.size() - point), value);
}

// A pointer of this file's own, so that the parser's code is too. The linker might otherwise take
// another file's copy, which is seven times as slow if it was not optimised.
struct Input {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  char operator*() const { return *at; }
  void operator++() { ++at; }
  bool operator==(const Input&) const = default;

  const char* at;
};

// What nlohmann's parser calls for each thing that it reads.
class Builder {
 public:
  explicit Builder(JsonFile& file) : file_(file) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool binary(Json::binary_t&) { return false; }
  bool number_integer(std::int64_t value) { return is_in_entry() ? add_score(value) : add(value); }
  bool number_float(double value, const std::string& text) {
    return is_in_entry() ? add_score(as_the_package_reads(value, text)) : add(value);
  }
  bool number_unsigned(std::uint64_t value) {
    if (list_ != List::ids) return is_in_entry() ? add_score(value) : add(value);
    require(value < max_vocabulary, "the id ", value, " is over the limit of ", max_vocabulary);
    file_.ids.push_back(Token(value));
    return true;
  }

  bool string(std::string& text) {
    if (is_in_entry()) {
      expect(entry_size_++ < (list_ == List::merges ? 2 : 1));
      (list_ == List::merges ? *file_.merges : file_.spellings).add(text);
    } else if (list_ == List::merges) {
      if (!text.starts_with("#version")) add_merge(*file_.merges, text);
    } else {
      add(std::move(text));
    }
    return true;
  }

  bool key(std::string& text) {
    list_ == List::ids ? file_.spellings.add(text) : key_.swap(text);
    return true;
  }

  bool start_object(std::size_t) {
    return is_at("vocab") ? start_list(List::ids) : open(Json::object());
  }

  bool start_array(std::size_t) {
    if (is_at("vocab")) return start_list(List::scores);
    if (is_at("merges")) return start_list(List::merges);
    if (list_ == List::none) return open(Json::array());
    expect(list_ != List::ids && !is_in_entry());
    entry_size_ = 0;
    return true;
  }

  bool end_object() { return end_array(); }
  bool end_array() {
    if (is_in_entry()) {
      expect(std::exchange(entry_size_, -1) == 2);
    } else if (std::exchange(list_, List::none) == List::none) {
      open_.pop_back();
    }
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) {
    // Without the library's own prefix, nor the bytes that it quotes.
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    fail(Code::invalid_argument, "it is not JSON in UTF-8: ",
         message.substr(0, std::min<std::size_t>(message.find("; last read"), 200)));
  }

 private:
  // {"spelling": id, ...}, [["spelling", score], ...], and ["left right" or ["left", "right"],
  // ...].
  enum class List : std::uint8_t { none, ids, scores, merges };

  void expect(bool holds) const {
    if (holds) return;
    const char* const form = list_ == List::ids      ? "its tokens' ids as whole numbers"
                             : list_ == List::scores ? "pairs of a token and its score"
                                                     : "pairs of tokens";
    const TextList& read = list_ == List::merges ? *file_.merges : file_.spellings;
    fail(Code::invalid_argument, "the model's \"", key_, "\" must have ", form,
         read.size() == 0 ? "" : ", and has something else near " + quote(read[read.size() - 1]));
  }

  bool is_in_entry() const { return entry_size_ >= 0; }
  bool is_at(std::string_view model_key) const {
    return list_ == List::none && open_.size() == 2 && is_in_model_ && key_ == model_key;
  }

  bool start_list(List list) {
    require(list == List::merges ? !file_.merges : file_.spellings.size() == 0, "the model has \"",
            key_, "\" twice");
    if (list == List::merges) file_.merges.emplace();
    list_ = list;
    return true;
  }

  bool add_score(double score) {
    expect(list_ == List::scores && entry_size_++ == 1);
    file_.scores.push_back(score);
    return true;
  }

  bool add(Json value) {
    place(std::move(value));
    return true;
  }

  Json* place(Json value) {
    expect(list_ == List::none);
    require(++values_ <= max_values, "it has over ", max_values, " values");
    require(!open_.empty() || value.is_object(), "it must hold a JSON object");
    if (open_.empty()) return &(file_.tree = std::move(value));
    Json& parent = *open_.back();
    return parent.is_array() ? &parent.emplace_back(std::move(value))
                             : &(parent[key_] = std::move(value));
  }

  bool open(Json container) {
    require(open_.size() < max_depth, "it is nested over ", max_depth, " deep");
    if (open_.size() == 1) is_in_model_ = key_ == "model" && container.is_object();
    open_.push_back(place(std::move(container)));
    return true;
  }

  JsonFile& file_;
  std::vector<Json*> open_;
  std::string key_;
  std::size_t values_ = 0;
  bool is_in_model_ = false;
  List list_ = List::none;
  // How much of a pair within the list has been read, or -1 outside one.
  int entry_size_ = -1;
};

}  // namespace

JsonFile read_json_file(const std::filesystem::path& path) {
  const std::string bytes = ReadOnlyFile(path).read_all(max_file_bytes);
  require(!bytes.starts_with("version https://git-lfs"),
          "it is a Git LFS pointer; `git lfs pull` fetches the file");
  JsonFile file;
  Builder builder(file);
  Json::sax_parse(Input{bytes.data()}, Input{bytes.data() + bytes.size()}, &builder);
  return file;
}

}  // namespace weft::zoo::text
