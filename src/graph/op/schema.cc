#include "graph/op/schema.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/dtypes.h"
#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {
namespace {

constexpr std::uint32_t bit_of(DType dtype) { return 1U << static_cast<int>(dtype); }

constexpr std::uint32_t dtypes_where(bool (*holds)(DType)) {
  std::uint32_t bits = 0;
  for (const DTypeTraits& row : dtype_traits) bits |= holds(row.dtype) ? bit_of(row.dtype) : 0;
  return bits;
}

constexpr std::uint32_t real_numbers = dtypes_where(is_float) | dtypes_where(is_integer);
constexpr std::uint32_t any_dtype =
    dtypes_where([](DType dtype) { return dtype != DType::unknown; });

constexpr std::pair<std::string_view, std::uint32_t> dtype_groups[] = {
    {"float_types", dtypes_where(is_float)},
    {"integer_types", dtypes_where(is_integer)},
    {"complex_types", dtypes_where(is_complex)},
    {"signed_types", real_numbers & ~dtypes_where(is_unsigned)},
    {"number_types", real_numbers},
    {"index", bit_of(i32) | bit_of(i64)},
    {"any", any_dtype},
};

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Schema schema() {
    Schema result;
    result.name = word();
    result.inputs = args();
    expect("->");
    result.outputs = args();
    while (accept(";")) result.attrs.push_back(attr());
    if (!peek().empty()) refuse("\";\"");
    for (ArgSchema& arg : result.inputs) bind(arg, result);
    for (ArgSchema& arg : result.outputs) bind(arg, result);
    return result;
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    fail(Code::invalid_argument, "the schema ", quote(text_), " needs ", expected, " before ",
         quote(rest_));
  }

  std::string_view peek() {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0]))) {
      rest_.remove_prefix(1);
    }
    return rest_;
  }

  bool accept(std::string_view token) {
    if (!peek().starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(quote(token));
  }

  std::string word() {
    const std::string_view text = peek();
    const auto ends = [](unsigned char c) { return !std::isalnum(c) && c != '_'; };
    const std::size_t length = std::ranges::find_if(text, ends) - text.begin();
    if (length == 0) refuse("a name");
    rest_.remove_prefix(length);
    return std::string(text.substr(0, length));
  }

  std::string quoted() {
    expect("'");
    const std::size_t length = rest_.find('\'');
    if (length == std::string_view::npos) refuse("a closing quote");
    std::string content(rest_.substr(0, length));
    rest_.remove_prefix(length + 1);
    return content;
  }

  template <class T>
  T number() {
    T value{};
    const std::string_view text = peek();
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
    if (parsed.ec != std::errc()) refuse("a number");
    rest_.remove_prefix(parsed.ptr - text.data());
    return value;
  }

  DType dtype() {
    const std::optional<DType> type = dtype_named(word());
    if (!type) refuse("a dtype");
    return *type;
  }

  template <class T>
  std::vector<T> list(T (Parser::*element)(), std::string_view open = "[",
                      std::string_view close = "]") {
    std::vector<T> elements;
    expect(open);
    while (!accept(close)) {
      if (!elements.empty()) expect(",");
      elements.push_back((this->*element)());
    }
    return elements;
  }

  std::vector<ArgSchema> args() { return list(&Parser::arg, "(", ")"); }

  // Leaves the type's name in `type_attr`, for `bind` to sort out once the attributes are known.
  ArgSchema arg() {
    ArgSchema result;
    result.name = word();
    expect(":");
    result.is_const = accept("const ");
    result.type_attr = word();
    if (accept("*")) result.count_attr = std::exchange(result.type_attr, word());
    return result;
  }

  void bind(ArgSchema& arg, const Schema& schema) const {
    const auto has = [&](const std::string& name, AttrKind kind) {
      return std::ranges::any_of(schema.attrs, [&](const AttrSchema& attr) {
        return attr.name == name && attr.kind == kind;
      });
    };
    require(arg.count_attr.empty() || has(arg.count_attr, AttrKind::integer), "the schema ",
            quote(text_), " has no int attribute ", arg.count_attr);
    if (has(arg.type_attr, AttrKind::dtype)) return;
    const std::string type = std::exchange(arg.type_attr, {});
    if (has(type, AttrKind::dtypes)) {
      arg.types_attr = type;
      return;
    }
    arg.is_variable = type == "variable";
    const std::optional<DType> fixed = arg.is_variable ? DType::resource : dtype_named(type);
    require(fixed.has_value(), "the schema ", quote(text_), " has no type called ", type);
    arg.dtype = *fixed;
  }

  AttrSchema attr() {
    AttrSchema result;
    result.name = word();
    expect(":");
    if (peek().starts_with('\'')) {
      result.kind = AttrKind::string;
      do {
        result.allowed_strings.push_back(quoted());
      } while (accept("|"));
    } else {
      kind_or_dtypes(result);
    }
    if (accept("=")) result.default_value = value(result.kind);
    return result;
  }

  void kind_or_dtypes(AttrSchema& result) {
    std::vector<std::string> words{word()};
    while (accept("|")) words.push_back(word());
    for (int kind = 0; words.size() == 1 && kind <= int(AttrKind::functions); ++kind) {
      if (name_of(AttrKind(kind)) != words[0]) continue;
      result.kind = AttrKind(kind);
      result.allowed_dtypes = any_dtype;
      result.allowed_text = "any";
      return;
    }
    result.kind = AttrKind::dtype;
    for (const std::string& name : words) {
      std::uint32_t allowed = 0;
      if (const auto type = dtype_named(name)) allowed = bit_of(*type);
      for (const auto& [group, members] : dtype_groups) allowed |= group == name ? members : 0;
      if (allowed == 0) refuse("a kind of attribute in place of " + name);
      result.allowed_dtypes |= allowed;
      result.allowed_text += (result.allowed_text.empty() ? "" : "|") + name;
    }
  }

  Shape shape() {
    return accept("unknown") ? Shape::unknown() : Shape(list(&Parser::number<std::int64_t>));
  }

  Attr value(AttrKind kind) {
    switch (kind) {
      case AttrKind::boolean:
        if (accept("true")) return true;
        expect("false");
        return false;
      case AttrKind::integer: return number<std::int64_t>();
      case AttrKind::real: return double{number<float>()};
      case AttrKind::string: return quoted();
      case AttrKind::dtype: return dtype();
      case AttrKind::shape: return shape();
      case AttrKind::integers: return list(&Parser::number<std::int64_t>);
      case AttrKind::reals: return list(&Parser::number<float>);
      case AttrKind::strings: return list(&Parser::quoted);
      case AttrKind::dtypes: return list(&Parser::dtype);
      case AttrKind::shapes: return list(&Parser::shape);
      default: refuse(cat("no default for a ", name_of(kind)));
    }
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

Schema parse_schema(std::string_view text) { return Parser(text).schema(); }

int tensor_count(const ArgSchema& arg, const Node& node) {
  if (!arg.count_attr.empty()) return static_cast<int>(node.attr<std::int64_t>(arg.count_attr));
  if (arg.types_attr.empty()) return 1;
  return static_cast<int>(node.attr<std::vector<DType>>(arg.types_attr).size());
}

std::vector<const ArgSchema*> input_args(const Node& node) {
  std::vector<const ArgSchema*> args;
  args.reserve(node.inputs.size());
  for (const ArgSchema& arg : node.op->schema.inputs) {
    args.insert(args.end(), tensor_count(arg, node), &arg);
  }
  return args;
}

}  // namespace weft
