#include "import/tensorflow/reading/library_gradients.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "graph/autodiff/saved_gradient.h"

namespace weft {
namespace {

using proto::FunctionDef;

constexpr char marker_name[] = "weft_own_gradient";

bool has_fixed_types(const proto::OpDef& signature) {
  const auto is_fixed = [](const proto::OpDef::ArgDef& arg) {
    return arg.type() != proto::DT_INVALID && arg.number_attr().empty();
  };
  return std::ranges::all_of(signature.input_arg(), is_fixed) &&
         std::ranges::all_of(signature.output_arg(), is_fixed);
}

// Passes on the results, then the inputs that get gradients, and the inputs again as captures.
proto::NodeDef& add_marker(FunctionDef& function) {
  proto::NodeDef& marker = *function.add_node_def();
  marker.set_name(marker_name);
  marker.set_op("IdentityN");
  const auto pass = [&](const std::string& input, proto::DataType type) {
    marker.add_input(input);
    (*marker.mutable_attr())["T"].mutable_list()->add_type(type);
    return cat(marker_name, ":output:", marker.input_size() - 1);
  };
  for (const auto& arg : function.signature().output_arg()) {
    std::string& source = (*function.mutable_ret())[arg.name()];
    source = pass(source, arg.type());
  }
  for (int copy = 0; copy < 2; ++copy) {
    for (const auto& arg : function.signature().input_arg()) pass(arg.name(), arg.type());
  }
  return marker;
}

// The gradient with its parameters in the marker's order.
FunctionDef reordered(FunctionDef gradient, int inputs) {
  proto::OpDef& signature = *gradient.mutable_signature();
  signature.set_name(cat(signature.name(), '_', marker_name));
  auto& args = *signature.mutable_input_arg();
  for (int i = 0; i < inputs; ++i) {
    proto::OpDef::ArgDef& unused = *args.Add();
    unused.set_name(cat(marker_name, '_', i));
    unused.set_type(args[i].type());
  }
  std::rotate(args.begin(), args.begin() + inputs, args.end());
  return gradient;
}

}  // namespace

void attach_library_gradients(proto::FunctionDefLibrary& library) {
  if (library.gradient().empty()) return;
  absl::flat_hash_map<std::string, FunctionDef*> unmarked, all;
  for (FunctionDef& function : *library.mutable_function())
    all[function.signature().name()] = &function;
  unmarked = all;
  absl::flat_hash_map<const FunctionDef*, const FunctionDef*> adapted;
  for (const auto& pair : library.gradient()) {
    FunctionDef* const function = std::exchange(unmarked[pair.function_name()], nullptr);
    if (!function || !has_fixed_types(function->signature())) continue;
    const int inputs = function->signature().input_arg_size(),
              outputs = function->signature().output_arg_size();
    auto& hints = *add_marker(*function).mutable_attr();
    hints[gradient_name_hint].set_s(pair.gradient_func());
    const FunctionDef* const gradient = all[pair.gradient_func()];
    if (!gradient || !has_fixed_types(gradient->signature()) ||
        gradient->signature().output_arg_size() != inputs ||
        gradient->signature().input_arg_size() != inputs + outputs)
      continue;
    const FunctionDef*& own = adapted[gradient];
    if (!own) own = &(*library.add_function() = reordered(*gradient, inputs));
    hints[saved_gradient_hint].mutable_func()->set_name(own->signature().name());
    for (int slot = -outputs; slot < inputs; ++slot)
      hints[saved_gradient_slots_hint].mutable_list()->add_i(std::max(slot, -1));
  }
}

}  // namespace weft
