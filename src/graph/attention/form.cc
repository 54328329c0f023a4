#include "graph/attention/form.h"

#include <algorithm>

#include "core/dims.h"
#include "core/text.h"
#include "graph/op/registry.h"

namespace weft {
namespace {

using InputRole = AttentionForm::Role;

// Files hold these, so they and the attributes' names stay as they are.
constexpr std::string_view role_names[] = {"factor",       "divisor", "bias",         "mask",
                                           "inverse_mask", "gate",    "inverse_gate", "fill",
                                           "offsets",      "lengths", "seed"};
constexpr std::string_view hint_prefix = "_attention_";

bool suits(InputRole role, DType dtype, DType floats) {
  if (AttentionForm::is_mask(role) || role == InputRole::inverse_gate) return dtype == boolean;
  if (role == InputRole::gate && dtype == boolean) return true;
  return role >= InputRole::offsets ? dtype == i32 || dtype == i64 : dtype == floats;
}

void check_roles(const AttentionForm& form, const Node& node, std::size_t first_input) {
  const std::vector<InputRole>& roles = form.roles;
  require(first_input + roles.size() <= node.inputs.size(), "has too few inputs for its roles");
  for (std::size_t i = 0; i <= roles.size(); ++i) {
    require((i > 0 && AttentionForm::is_mask(roles[i - 1])) ==
                (i < roles.size() && roles[i] == InputRole::fill),
            "each mask must be followed by its fill");
    require(i == roles.size() || suits(roles[i], node.inputs[first_input + i].type().dtype,
                                       node.inputs[0].type().dtype),
            "input ", first_input + i, " has the wrong dtype for its role");
  }
  require(form.rules.dropout >= 0 && form.rules.dropout < 1 &&
              std::ranges::count(roles, InputRole::seed) == (form.rules.dropout > 0),
          "a dropout from 0 up to 1 goes with one seed");
}

AttentionForm read_form(const Node& node, std::string_view prefix, std::size_t first_input) {
  const auto attr = [&](const char* name) -> const Attr& {
    const Attr* found = find_attr(node.attrs, cat(prefix, name));
    require(found != nullptr, "lacks the attribute ", quote(name));
    return *found;
  };
  AttentionForm form{.axes = attr_as<Dims>(attr("axes")),
                     .is_grouped = attr_as<bool>(attr("is_grouped"))};
  require(form.axes.size() == 16 || (form.axes.size() == 12 && !form.is_grouped),
          "axes must be 4 orders of 3 or 4 axes");
  for (int tensor = 0; tensor < 4; ++tensor) {
    require(std::ranges::is_permutation(form.axes_of(tensor), first_axes(form.rank())),
            "axes must be permutations, got ", form.axes);
  }
  for (const std::string& name : attr_as<std::vector<std::string>>(attr("roles"))) {
    const auto* found = std::ranges::find(role_names, name);
    require(found != std::end(role_names), "has the unknown role ", quote(name));
    form.roles.push_back(InputRole(found - role_names));
  }
  const auto bounded = [&](const char* name, int64_t most) {
    const int64_t value = attr_as<int64_t>(attr(name));
    require(value >= 0 && value <= most, name, " must be from 0 to ", most, ", got ", value);
    return value;
  };
  form.rules = {bounded("before", AttentionRules::unbounded),
                bounded("after", AttentionRules::unbounded), attr_as<float>(attr("dropout")),
                AttentionRules::Blanks(bounded("blanks", 2))};
  check_roles(form, node, first_input);
  return form;
}

}  // namespace

Dims AttentionForm::axes_of(int tensor) const {
  return subrange(axes, std::size_t(tensor) * rank(), std::size_t(tensor + 1) * rank());
}

Dims AttentionForm::inverse_axes_of(int tensor) const {
  Dims inverse(rank());
  for (int i = 0; const int64_t axis : axes_of(tensor)) inverse[axis] = i++;
  return inverse;
}

Attrs AttentionForm::as_attrs() const {
  std::vector<std::string> names;
  names.reserve(roles.size());
  for (const Role role : roles) names.emplace_back(role_names[int(role)]);
  return {{"axes", axes},
          {"roles", names},
          {"before", rules.before},
          {"after", rules.after},
          {"dropout", rules.dropout},
          {"blanks", int64_t(rules.blanks)},
          {"is_grouped", is_grouped}};
}

Attrs AttentionForm::as_hints() const {
  Attrs hints = as_attrs();
  for (auto& [name, value] : hints) name.insert(0, hint_prefix);
  return hints;
}

AttentionForm AttentionForm::from_attrs(const Node& node) {
  const std::size_t first_input = node.is("_Attention") ? first_role : first_role + 3;
  AttentionForm form = read_form(node, "", first_input);
  require(first_input + form.roles.size() == node.inputs.size(), "has an input without a role");
  return form;
}

std::optional<AttentionForm> hinted_form(const Node& node) {
  if (node.defect || !node.op || node.op->def.role != weft::Role::call ||
      !find_attr(node.attrs, "_attention_axes"))
    return std::nullopt;
  try {
    AttentionForm form = read_form(node, hint_prefix, AttentionForm::first_role);
    // Differentiating a call's own ops gives it more outputs.
    const bool is_gradient =
        node.inputs.size() == AttentionForm::first_role + form.roles.size() + 1;
    const bool is_output = node.inputs.size() == AttentionForm::first_role + form.roles.size();
    if ((is_gradient && node.outputs.size() == 3) || (is_output && node.outputs.size() == 1))
      return form;
  } catch (const Error&) {
    // It is only a hint: the function says what the call does.
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace weft
