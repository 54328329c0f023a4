#include "runtime/scans/recognizer.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "core/dtypes.h"
#include "graph/op/function_signature.h"
#include "graph/op/registry.h"
#include "runtime/lower/unrolling.h"
#include "runtime/scans/counters.h"
#include "runtime/scans/products.h"

namespace weft {
namespace {

using Kind = ListContent::Kind;
using Is = ScanLoop::Requirement::Is;
using Keeps = ScanLoop::Collected::Keeps;

bool is_list(const Output& value) { return value.type().dtype == DType::variant; }

// It goes through the body's nodes in order, and then makes sure of what each variable becomes.
class Recognizer {
 public:
  Recognizer(const Node& loop, const Users& users, KnownLists& lists)
      : loop_(loop), users_(users), lists_(lists), body_(*loop.attr<FunctionRef>("body")) {}

  std::optional<ScanLoop> run() && {
    scan_.bounds = find_bounds(loop_, lists_);
    if (scan_.bounds.empty()) return std::nullopt;
    for (int i = 0; i < std::ssize(loop_.inputs); ++i) {
      if (!add_parameter(i)) return std::nullopt;
    }
    for (const Node& node : body_.nodes) {
      if (!add_node(node)) return std::nullopt;
    }
    for (int i = 0; i < std::ssize(loop_.inputs); ++i) {
      if (is_list(parameter(i)) && !stays(i) && !add_list_result(i)) return std::nullopt;
    }
    // Without rows, nothing would bound its length, and it may be repeated instead.
    if (!changes_.empty() || directions_.size() != 1) return std::nullopt;
    scan_.is_backward = directions_.contains(-1);
    for (int i = 0; i < std::ssize(loop_.inputs); ++i) {
      if (is_list(parameter(i)) || stays(i) || only_counts(i)) continue;
      scan_.states.push_back({parameter(i), loop_.inputs[i], body_.results[i],
                              step_of(body_, i) == 0 ? output(i) : Output()});
    }
    find_products(scan_);
    return std::move(scan_);
  }

 private:
  // How a value of the body differs between iterations. A sized one follows from others' shapes.
  enum class Nature { fixed, sized, changing };

  Output output(int variable) const { return output_of(loop_, variable); }
  Output parameter(int variable) const { return output_of(*body_.parameters[variable]); }
  bool stays(int variable) const { return forwarded_parameter(body_, variable) == variable; }
  bool is_wanted(int variable) const { return users_.contains(output(variable)); }
  void require(Extent extent, Is is) { scan_.requirements.push_back({extent, is}); }

  Nature nature(Output value) const {
    const auto found = natures_.find(value);
    return found == natures_.end() ? Nature::fixed : found->second;
  }

  void add_invariant(Output inside, Output outside, Output after = {}) {
    lists_.alias(inside, outside);
    if (!lists_.is_about_list(outside)) scan_.invariants.push_back({inside, outside, after});
  }

  bool add_parameter(int variable) {
    const Output given = loop_.inputs[variable];
    if (is_list(given)) {
      const ListContent* const list = lists_.find(given);
      if (!list) return false;
      const ListContent content = *list;
      lists_.add(parameter(variable), content);
      if (stays(variable)) lists_.add(output(variable), content);
    } else if (stays(variable)) {
      add_invariant(parameter(variable), given, is_wanted(variable) ? output(variable) : Output());
    } else {
      natures_[parameter(variable)] = Nature::changing;
      if (const int step = step_of(body_, variable)) {
        positions_[parameter(variable)] = {given, step};
        if (is_wanted(variable)) scan_.counters.push_back({given, step, output(variable)});
      }
    }
    return true;
  }

  bool add_node(const Node& node) {
    if (node.op->def.role == Role::parameter || node.is("Const")) return true;
    if (node.is("TensorListGetItem")) return add_get(node);
    if (node.is("TensorListPopBack")) return add_pop(node);
    if (!std::ranges::any_of(node.inputs, is_list) && !node.is("TensorListReserve"))
      return add_computing(node);
    if (node.is("Identity")) return true;
    if (node.is("TensorListPushBack") || node.is("TensorListSetItem") || node.is("AddN")) {
      changes_.insert(&node);
      return true;
    }
    return keeps_its_size(node.inputs[0]) && lists_.add(node);
  }

  bool keeps_its_size(Output value) const {
    const int variable = is_list(value) ? variable_of(body_, value) : -1;
    return variable < 0 || stays(variable) || next_of(variable).is("TensorListSetItem");
  }

  const Node& next_of(int variable) const {
    return *through_identities(body_.results[variable]).node;
  }

  bool add_computing(const Node& node) {
    const OpDef& def = node.op->def;
    if (node.is("Identity") && lists_.is_about_list(node.inputs[0])) return true;
    const bool reads_variable = def.purity == Purity::reads_state && !node.inputs.empty() &&
                                node.inputs[0].type().dtype == DType::resource;
    if (!is_identity(node) && !has_lowering(node)) return false;
    if (def.purity != Purity::pure && !reads_variable) return false;

    const std::vector<const ArgSchema*> args = input_args(node);
    Nature own = Nature::fixed;
    for (std::size_t i = 0; i < args.size(); ++i) {
      const Nature given = nature(node.inputs[i]);
      own = std::max(own, def.reads_only_shapes ? std::min(given, Nature::sized) : given);
      if (args[i]->is_const && given == Nature::changing) return false;
    }
    for (int i = 0; i < std::ssize(node.outputs); ++i) natures_[output_of(node, i)] = own;
    scan_.nodes.push_back(&node);
    if (own == Nature::fixed) scan_.fixed.push_back(&node);
    return true;
  }

  bool is_zero(Output index) const {
    const std::optional<Extent> outside = lists_.outside(index);
    return outside && !outside->counts_rows && is_integer_constant(outside->value, 0);
  }

  // Whether the index is that of the iteration's own row.
  bool is_position(Output index) {
    const auto found = positions_.find(through_identities(index));
    if (found == positions_.end()) return false;
    const auto [start, step, is_popped] = found->second;
    require({start}, step > 0 || is_popped ? Is::zero : Is::last_position);
    directions_.insert(step);
    return true;
  }

  bool add_read(Output row, const ListContent& list) {
    if (list.dtype != row.type().dtype || !list.source.node) return false;
    if (list.kind == Kind::copies) {
      add_invariant(row, list.source);
      return true;
    }
    scan_.reads.push_back({row, list.source, list.kind == Kind::zeros});
    scan_.fits.push_back({list.source, list.element_shape});
    natures_[row] = list.kind == Kind::zeros ? Nature::sized : Nature::changing;
    return true;
  }

  bool add_pop(const Node& node) {
    const int variable = variable_of(body_, node.inputs[0]);
    if (variable < 0 || &next_of(variable) != &node || is_wanted(variable)) return false;
    const ListContent list = *lists_.find(node.inputs[0]);
    require(list.size, Is::length);
    directions_.insert(-1);
    if (list.counts_from.node) positions_[output_of(node, 1)] = {list.counts_from, -1, true};
    return add_read(output_of(node, 1), list);
  }

  // A gradient's list is cleared as it is read, which only the next read of one element can tell.
  bool add_get(const Node& node) {
    const int variable = variable_of(body_, node.inputs[0]);
    if (variable < 0) return false;
    const ListContent list = *lists_.find(node.inputs[0]);
    const Node& next = next_of(variable);
    const bool is_overwritten = next.is("TensorListSetItem") && !is_wanted(variable) &&
                                variable_of(body_, next.inputs[0]) == variable;
    if (!stays(variable) && !is_overwritten) return false;
    if (is_overwritten) overwritten_.insert(&next);
    if (is_position(node.inputs[1])) {
      require(list.size, Is::at_least_length);
      return (stays(variable) || is_position(next.inputs[1])) && add_read(output_of(node), list);
    }
    if (!is_overwritten || !is_zero(node.inputs[1]) || !is_zero(next.inputs[1]) ||
        next.inputs[2].type().dtype != list.dtype)
      return false;
    require(list.size, Is::one);
    if (list.kind == Kind::zeros)
      return through_identities(next.inputs[2]).node->is("ZerosLike") &&
             add_read(output_of(node), list);
    scan_.states.push_back({output_of(node), list.source, next.inputs[2], {}, true});
    scan_.fits.push_back({list.source, list.element_shape});
    natures_[output_of(node)] = Nature::changing;
    return list.kind == Kind::rows && list.dtype == node.outputs[0].dtype;
  }

  bool add_list_result(int variable) {
    const Node& next = next_of(variable);
    if (next.is("TensorListPopBack")) return variable_of(body_, next.inputs[0]) == variable;
    if (!changes_.erase(&next)) return false;
    ListContent list = *lists_.find(parameter(variable));
    if (next.is("AddN")) return add_sum(variable, next, list);
    if (variable_of(body_, next.inputs[0]) != variable) return false;
    if (overwritten_.contains(&next)) return true;
    if (next.is("TensorListPushBack")) return add_push(variable, next.inputs[1], list);
    const bool keeps_last = is_zero(next.inputs[1]);
    require(list.size, keeps_last ? Is::one : Is::length);
    return list.kind == Kind::unset && (keeps_last || is_position(next.inputs[1])) &&
           collect(variable, next.inputs[2], list, keeps_last ? Keeps::last : Keeps::all);
  }

  // The gradient of a read: each iteration adds a list that has one element set.
  bool add_sum(int variable, const Node& sum, const ListContent& list) {
    if (sum.inputs.size() != 2 || variable_of(body_, sum.inputs[0]) != variable) return false;
    const Node& term = *through_identities(sum.inputs[1]).node;
    if (!term.is("TensorListSetItem") || !changes_.erase(&term)) return false;
    const ListContent* const blank = lists_.find(term.inputs[0]);
    if (!blank || !through_identities(term.inputs[0]).node->is("TensorListReserve")) return false;
    require(list.size, Is::length);
    require(blank->size, Is::length);
    scan_.fits.push_back({output(variable), blank->element_shape});
    if (list.kind == Kind::zeros) scan_.fits.push_back({output(variable), list.source, true});
    return (list.kind == Kind::zeros || list.kind == Kind::unset) && blank->dtype == list.dtype &&
           is_position(term.inputs[1]) && collect(variable, term.inputs[2], list, Keeps::all);
  }

  bool add_push(int variable, Output row, ListContent list) {
    if (list.kind != Kind::empty) return false;
    require(list.size, Is::no_limit_on_length);
    directions_.insert(1);
    const auto is_loop = [](const Node* user) { return user && user->op->def.role == Role::loop; };
    if (!std::ranges::all_of(users_through_identities(output(variable), users_), is_loop))
      return collect(variable, row, list, Keeps::all);

    // It is a tape for the gradient, and may hold what is there already.
    row = through_identities(row);
    if (const auto counter = positions_.find(row);
        counter != positions_.end() && counter->second.step > 0)
      list.counts_from = counter->second.start;
    const auto read = std::ranges::find(scan_.reads, row, &ScanLoop::Read::row);
    if (read != scan_.reads.end() && !read->is_zeros) {
      const Extent rows{read->stack, true};
      require(rows, Is::length);
      lists_.add(output(variable), {Kind::rows, list.dtype, rows, list.element_shape, read->stack});
      return list.dtype == row.type().dtype;
    }
    const bool is_size = nature(row) == Nature::sized && is_integer(list.dtype);
    const bool differs = nature(row) == Nature::changing || nature(row) == Nature::sized;
    return collect(variable, row, list,
                   is_size   ? Keeps::size
                   : differs ? Keeps::all
                             : Keeps::fixed);
  }

  bool collect(int variable, Output row, ListContent list, Keeps keeps) {
    if (list.dtype != row.type().dtype) return false;
    scan_.collected.push_back({row, output(variable), keeps});
    const bool is_stacked = scan_.collected.back().is_stacked();
    list.kind = is_stacked ? Kind::rows : Kind::copies;
    list.size = {output(variable), true};
    list.source = is_stacked ? output(variable) : row;
    lists_.add(output(variable), list);
    if (is_stacked) {
      scan_.fits.push_back({output(variable), list.element_shape});
    } else if (!lists_.outside(row)) {
      lists_.publish(row);
    }
    return true;
  }

  // Whether it is a counter whose value nothing in the loop computes with.
  bool only_counts(int variable) {
    if (step_of(body_, variable) == 0) return false;
    const Node* const next = &next_of(variable);
    const auto is_count = [&](const Output& value) {
      return through_identities(value).node == next || variable_of(body_, value) == variable;
    };
    const auto takes_count = [&](const Node* node) {
      return std::ranges::any_of(node->inputs, is_count);
    };
    const auto computes_with_it = [&](const Node* node) {
      return node != next && !node->is("Identity") && takes_count(node);
    };
    if (std::ranges::any_of(scan_.nodes, computes_with_it) ||
        std::ranges::count_if(body_.results, is_count) > 1 ||
        std::ranges::any_of(scan_.states, is_count, &ScanLoop::State::next) ||
        std::ranges::any_of(scan_.collected, is_count, &ScanLoop::Collected::row))
      return false;
    std::erase_if(scan_.nodes, takes_count);
    return true;
  }

  // A counter, or one of an earlier loop that was pushed.
  struct Position {
    Output start;
    int step;
    bool is_popped = false;
  };

  const Node& loop_;
  const Users& users_;
  KnownLists& lists_;
  const Function& body_;
  ScanLoop scan_{&loop_};
  absl::flat_hash_map<Output, Nature> natures_;
  absl::flat_hash_map<Output, Position> positions_;
  absl::flat_hash_set<int> directions_;
  // The nodes that change lists: those not yet accounted for, and those that nobody will see.
  absl::flat_hash_set<const Node*> changes_, overwritten_;
};

}  // namespace

std::optional<ScanLoop> as_scan(const Node& loop, const Users& users, KnownLists& lists) {
  return Recognizer(loop, users, lists).run();
}

}  // namespace weft
