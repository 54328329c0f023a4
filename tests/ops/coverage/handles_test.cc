// The ops that take handles have no rows to misuse, so they get seeded calls made from their
// schemas: several in a row, on handles of any kind and with small arguments of any shape.

#include <catch2/catch.hpp>

#include <random>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/build/builder.h"
#include "graph/op/registry.h"
#include "ops/builtin.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

bool is_handle_arg(const ArgSchema& arg) { return arg.is_variable || is_handle(arg.dtype); }

bool takes_handle(const Op& op) { return std::ranges::any_of(op.schema.inputs, is_handle_arg); }

// Ops of one family share a word of their names.
bool is_of_family(const Op& op, std::string_view family) {
  const std::string& name = op.schema.name;
  if (family == "Var") return name.starts_with("Resource") || name.find(family) != name.npos;
  return name.find(family) != name.npos;
}

class Scenario {
 public:
  explicit Scenario(std::uint32_t seed) : random_(seed) {}

  // Adds a call, unless the graph refuses it.
  void add(const Op& op) {
    try {
      Attrs attrs;
      std::map<std::string, DType> types;
      for (const AttrSchema& attr : op.schema.attrs) {
        if (attr.kind == AttrKind::dtype) types[attr.name] = dtype_for(attr);
        const auto is_inferred = [&](const ArgSchema& arg) {
          return arg.count_attr == attr.name || arg.types_attr == attr.name;
        };
        if (std::ranges::any_of(op.schema.inputs, is_inferred)) continue;
        if (attr.kind == AttrKind::dtype) {
          attrs.emplace_back(attr.name, types[attr.name]);
        } else if (!attr.default_value || one_in(3)) {
          attrs.emplace_back(attr.name, value_for(attr));
        }
      }
      Values inputs;
      for (const ArgSchema& arg : op.schema.inputs) {
        const DType dtype = !arg.type_attr.empty()        ? types[arg.type_attr]
                            : arg.dtype == DType::unknown ? usual_dtype()
                                                          : arg.dtype;
        inputs.push_back(is_handle_arg(arg) ? handle() : operand(dtype, arg.type_attr.empty()));
      }
      const Graph::Guard ordered = graph_.after(spec_.effects);
      Node* const node = add_node(GraphAccess::state(graph_), op.schema.name, inputs, attrs, {});
      spec_.effects = {GraphAccess::effect(node)};
      for (const Value& output : outputs_of(node))
        (is_handle(output.dtype()) ? handles_ : spec_.fetches).push_back(output);
      story_ += op.schema.name + ' ';
    } catch (const Error& error) {
      if (error.code() == Code::internal) throw;
    }
  }

  bool has_handle() const { return !handles_.empty(); }
  const std::string& story() const { return story_; }

  // Says whether the calls so far all succeed. Those that do not are forgotten.
  bool run() {
    try {
      const SessionOptions options{.threads = 1, .optimize = one_in(2), .memory_limit = 64 << 20};
      Session(graph_, options).run(spec_, {.timeout = std::chrono::milliseconds(3)});
      sound_ = {spec_, handles_};
      return true;
    } catch (const Error& error) {
      if (error.code() == Code::internal) throw;
      std::tie(spec_, handles_) = sound_;
      return false;
    }
  }

 private:
  bool one_in(int count) { return random_() % count == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::int64_t integer() {
    return one_in(4) ? pick<std::int64_t>({-1, -2, 5, INT32_MAX, INT32_MIN, INT64_MAX})
                     : random_() % 3;
  }

  Shape shape() {
    if (!one_in(3)) return usual_shape_;
    return pick<Shape>({{}, {0}, {1}, {2}, {3}, {2, 2}, {2, 0}, {0, 1LL << 40}, {1, 2, 2}});
  }

  DType usual_dtype() { return one_in(8) ? pick({f16, f64, i32, i64, DType::string}) : f32; }

  DType dtype_for(const AttrSchema& attr) {
    for (const DType dtype : {usual_dtype(), i64, i32}) {
      if (attr.allowed_dtypes >> static_cast<int>(dtype) & 1) return dtype;
    }
    return f32;
  }

  Attr value_for(const AttrSchema& attr) {
    const auto open_shape = [&] {
      return one_in(3) ? pick<Shape>({Shape::unknown(), {dynamic}, {dynamic, 2}}) : shape();
    };
    switch (attr.kind) {
      case AttrKind::boolean: return one_in(2);
      case AttrKind::integer: return integer();
      case AttrKind::real: return 0.5;
      case AttrKind::shape: return open_shape();
      case AttrKind::shapes: return std::vector{open_shape()};
      case AttrKind::dtypes: return std::vector{usual_dtype()};
      case AttrKind::integers: return Dims{integer()};
      case AttrKind::string: return attr.allowed_strings.empty() ? "" : attr.allowed_strings.back();
      default: return attr.default_value.value_or(Attr(false));
    }
  }

  Value handle() {
    require(has_handle(), "there is no handle yet");
    return one_in(4) ? handles_[random_() % handles_.size()] : handles_.back();
  }

  Value operand(DType dtype, bool is_mostly_scalar) {
    Tensor tensor(dtype, is_mostly_scalar && !one_in(3) ? Shape() : shape());
    if (is_integer(dtype)) {
      tensor = tensor.cast(i64);
      for (std::int64_t& element : tensor.data<std::int64_t>()) element = integer();
      tensor = tensor.cast(dtype);
    }
    if (one_in(2)) return graph_.constant(tensor);
    const Value input = graph_.input(cat("input_", inputs_++), dtype, Shape::unknown());
    spec_.feeds.emplace_back(input, tensor);
    return input;
  }

  std::mt19937 random_;
  Shape usual_shape_ = pick<Shape>({{}, {2}, {2, 2}});
  Graph graph_;
  RunSpec spec_;
  Values handles_;
  std::pair<RunSpec, Values> sound_;
  int inputs_ = 0;
  std::string story_;
};

TEST_CASE("no use of a handle crashes an op", "[coverage][handles]") {
  std::vector<const Op*> ops = builtin_ops().all();
  std::erase_if(ops, [](const Op* op) {
    const bool is_maker = std::ranges::any_of(op->schema.outputs, is_handle_arg);
    return op->schema.name.starts_with('_') || !(is_maker || takes_handle(*op));
  });
  const std::string family =
      GENERATE("Var", "Queue", "Table", "StackP", "TensorArray", "TensorList", "Optional");
  std::vector<const Op*> makers, users;
  for (const Op* op : ops) {
    if (is_of_family(*op, family == "StackP" && !takes_handle(*op) ? "StackV2" : family))
      (takes_handle(*op) ? users : makers).push_back(op);
  }

  const char* const wanted = std::getenv("WEFT_TRIALS");
  int succeeded = 0;
  for (int seed = 0; seed < (wanted ? std::stoi(wanted) : 60); ++seed) {
    std::mt19937 random(seed);
    Scenario scenario(seed);
    for (int call = 0; call < 12; ++call) {
      const auto& choices = !scenario.has_handle() ? makers : random() % 10 == 0 ? ops : users;
      const Op& op = *choices[random() % choices.size()];
      INFO(family << ", seed " << seed << ": " << scenario.story() << op.schema.name);
      CHECK_NOTHROW((scenario.add(op), succeeded += scenario.run()));
    }
  }
  CHECK(succeeded > 100);
}

}  // namespace
}  // namespace weft::testing
