#include "runtime/cut/seams.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "core/dtypes.h"
#include "core/object.h"
#include "graph/ir/recomputation.h"
#include "graph/op/elementwise.h"
#include "graph/op/function_signature.h"
#include "graph/op/views.h"
#include "program/build/codes.h"
#include "runtime/lower/unrolling.h"
#include "runtime/scans/scans.h"

namespace weft {
namespace {

constexpr int none = Seams::none, last = INT32_MAX;

bool has_dtype(const Node& node, DType dtype) {
  const auto dtype_of_input = [](const Output& input) { return input.type().dtype; };
  return std::ranges::count(node.outputs, dtype, &TensorType::dtype) > 0 ||
         std::ranges::count(node.inputs, dtype, dtype_of_input) > 0;
}

bool has_open_size(const Node& node) {
  const auto is_open = [](const TensorType& type) { return !type.shape.is_static(); };
  return std::ranges::any_of(node.outputs, is_open) ||
         std::ranges::any_of(node.inputs, is_open, &Output::type);
}

DType stored_dtype(const Output& value) {
  return (value.type().content ? *value.type().content : value.type()).dtype;
}

bool changes_state(const Node& node) { return node.op->def.purity == Purity::changes_state; }

struct Facts {
  int position = 0, block = none;
  // Whether it follows from variables and constants alone, and from a variable that is written.
  bool is_weight = false, is_written = false, is_copied = false;
  // The first of those, and the weight by which it is a product, if it is one.
  Output root, factor;
  bool is_depthwise = false;
  // Whether it follows from sizes and weights alone.
  bool is_size = false;
  bool varies = false;
  bool is_last = false;
  // Whether each value from a product to it has one user, so that it may join the epilogue.
  bool ends_product = false;
  bool follows_depthwise = false;
  bool starts_block = false;
  // The write to the cache that it uses, which may be itself.
  const Node* cache_write = nullptr;
  // Of a node that only widens narrow data: how many such nodes lead to it, itself included, and
  // the last block that gives them an input. It is copied, so that products see the narrow data.
  int widening_steps = 0, ready_in = none;
};

class SeamFinder {
 public:
  explicit SeamFinder(const SegmentSpec& spec)
      : spec_(spec),
        constants_(spec.constants.begin(), spec.constants.end()),
        results_(spec.outputs.begin(), spec.outputs.end()) {
    for (int i = 0; i < std::ssize(spec.nodes); ++i) {
      const Node* node = spec.nodes[i];
      if (node->owner != spec.nodes[0]->owner) continue;
      nodes_.push_back(node);
      facts_[node].position = i;
      for (const Output& input : node->inputs) users_[input].push_back(node);
    }
  }

  std::optional<Seams> run() && {
    if (spec_.has_loops) {
      std::optional<std::vector<ScanLoop>> scans = find_scans(nodes_, spec_.outputs);
      if (!scans) return std::nullopt;
      scans_ = std::move(*scans);
    }
    find_caches();
    for (const Node* node : nodes_) {
      if (changes_state(*node) && node->op->def.role != Role::loop && !facts_[node].cache_write)
        for_each_variable(*node, [&](const Object* variable) { note_write(variable, *node); });
    }
    for (const Node* node : nodes_) study(*node);
    for (const Node* node : nodes_) {
      if (!place(*node)) return std::nullopt;
    }
    std::for_each(nodes_.rbegin(), nodes_.rend(), [&](const Node* node) { sink(*node); });
    seams_.block_count = int(blocks_.size()) + 1;
    for (const auto& [node, facts] : facts_) {
      const int block = facts.block == last ? int(blocks_.size()) : facts.block;
      seams_.nodes[node] = {facts.position, is_scanned(*node) ? none : block, facts.is_copied};
    }
    return std::move(seams_);
  }

 private:
  struct BlockFacts {
    bool varies = false, has_product = false;
  };

  // Null for a value from outside.
  Facts* source_of(const Output& value) {
    const auto found = facts_.find(value.node);
    return found == facts_.end() ? nullptr : &found->second;
  }

  bool is_weight(const Output& value) {
    const Facts* source = source_of(value);
    return value.type().dtype == DType::resource ||
           (source ? source->is_weight : constants_.contains(value));
  }

  bool is_scanned(const Node& node) const { return spec_.has_loops && is_symbolic(node); }

  // Null stands for a variable that is not known until the segment runs, which may be any.
  template <class Visitor>
  void for_each_variable(const Node& node, Visitor visit) const {
    for (Output input : node.inputs) {
      if (input.type().dtype != DType::resource) continue;
      while (facts_.contains(input.node) && is_scanned(*input.node))
        input = input.node->inputs[input.index];
      const auto found = constants_.find(input);
      visit(found == constants_.end() ? nullptr : objects_of(found->second)[0].get());
    }
  }

  // A cache is a variable that is first scattered into, which is always in place, and then only
  // read. Its write need not wait for the last block, so layers that have caches are alike too.
  void find_caches() {
    absl::flat_hash_map<const Object*, std::vector<const Node*>> uses;
    for (const Node* node : nodes_)
      for_each_variable(*node, [&](const Object* variable) { uses[variable].push_back(node); });
    if (uses.contains(nullptr)) return;
    const auto reads = [](const Node* node) { return node->is("ReadVariableOp"); };
    for (const auto& [variable, nodes] : uses) {
      const Node* const write = nodes[0];
      if (nodes.size() < 2 || !write->op_name.starts_with("ResourceScatter") ||
          !write->control_inputs.empty() || !std::all_of(nodes.begin() + 1, nodes.end(), reads))
        continue;
      for (const Node* node : nodes) facts_[node].cache_write = write;
    }
  }

  void note_write(const Object* variable, const Node& node) {
    first_writes_.try_emplace(variable, facts_[&node].position);
    first_write_ = std::min(first_write_, facts_[&node].position);
  }

  int first_write_to(const Object* variable) const {
    const auto of = [&](const Object* key) {
      const auto found = first_writes_.find(key);
      return found == first_writes_.end() ? last : found->second;
    };
    return variable ? std::min(of(variable), of(nullptr)) : first_write_;
  }

  void study(const Node& node) {
    Facts& own = facts_[&node];
    const OpDef& def = node.op->def;
    const bool draws = def.purity != Purity::pure && !has_dtype(node, DType::resource);
    for_each_variable(node, [&](const Object* variable) {
      own.is_written |= first_write_to(variable) != last;
      own.is_last |= first_write_to(variable) <= own.position;
    });
    for (const Node* source : node.control_inputs)
      own.is_last |= facts_.contains(source) && facts_[source].is_last;
    own.is_last |= own.cache_write && facts_[own.cache_write].is_last;
    own.is_weight = own.is_size = own.is_copied = !draws && !is_scanned(node) && !own.cache_write;
    own.varies = has_open_size(node);
    for (const Output& input : node.inputs) {
      const Facts* source = source_of(input);
      own.is_weight &= is_weight(input);
      own.is_size &= is_weight(input) || (source && source->is_size);
      if (!source) continue;
      own.is_written |= source->is_written;
      own.is_last |= source->is_last;
      own.is_copied &= source->is_copied || is_handle(input.type().dtype);
      own.varies |= source->is_size && source->varies;
    }
    own.is_size |= def.reads_only_shapes;
    own.is_copied &= own.is_weight && !own.is_last &&
                     (!own.is_written || node.is("ReadVariableOp") || is_identity(node));
    if (own.is_weight && !node.inputs.empty()) own.root = root_of(node.inputs[0]);
    if (own.is_size || own.is_last || own.cache_write || is_scanned(node)) return;
    own.widening_steps = spec_.has_loops || node.inputs.empty() ? 0 : widening_steps(node);
    own.is_copied = own.widening_steps > 0;
    if (!is_elementwise(node)) find_factor(node, own);
  }

  int widening_steps(const Node& node) {
    constexpr int max_steps = 8;
    const auto steps_to = [&](const Output& value) {
      const Facts* source = source_of(value);
      return source ? source->widening_steps : 0;
    };
    const DType from = node.inputs[0].type().dtype;
    if (node.is("Cast"))
      return (is_code(from) || from == bf16) && size_of(node.outputs[0].dtype) > size_of(from);
    const int before = steps_to(node.inputs[0]);
    if (before == 0 || before == max_steps) return 0;
    if (is_view(node)) return before + 1;
    if (!node.is("Sub") && !node.is("Mul")) return 0;
    const Output& term = node.inputs[1];
    const bool is_setting =
        is_weight(term) || term.type().shape == Shape() || (node.is("Sub") && steps_to(term) == 1);
    return is_setting ? before + 1 : 0;
  }

  // The last block that must have run before a copy of the node, or a user of its outputs, can.
  static int ready_in(const Facts& facts) { return facts.is_copied ? facts.ready_in : facts.block; }

  Output root_of(const Output& weight) {
    const Facts* source = source_of(weight);
    return source && source->root.node ? source->root : weight;
  }

  void find_factor(const Node& node, Facts& own) {
    for (const Output& input : node.inputs) {
      const TensorType& type = input.type().content ? *input.type().content : input.type();
      const Dims& dims = type.shape.dims();
      if (!is_weight(input) || !(is_float(type.dtype) || is_code(stored_dtype(root_of(input)))) ||
          std::ranges::count_if(dims, [](int64_t size) { return size > 1; }) < 2)
        continue;
      own.is_depthwise = dims.size() == 4 && (dims[2] == 1 || dims[3] == 1);
      own.factor = root_of(input);
      ++products_by_[own.factor];
    }
  }

  int new_block() {
    blocks_.emplace_back();
    return int(blocks_.size()) - 1;
  }

  // False if the segment cannot be cut.
  bool place(const Node& node) {
    Facts& own = facts_[&node];
    if (has_dtype(node, DType::string)) return false;
    if (is_scanned(node)) return place_in_scan(node, own);
    if (has_dtype(node, DType::variant)) return false;
    for (const Output& input : node.inputs) {
      if (const Facts* source = own.widening_steps > 0 ? source_of(input) : nullptr)
        own.ready_in = std::max(own.ready_in, ready_in(*source));
    }
    if (own.is_last) {
      own.block = last;
    } else if (own.cache_write && own.cache_write != &node) {
      // From the write's own block, it would leave as a copy.
      const int current = int(blocks_.size()) - 1;
      own.block = facts_[own.cache_write].block == current ? new_block() : current;
    } else if (!own.is_copied || is_wanted_for_itself(node)) {
      own.block = choose_block(node, own);
      blocks_[own.block].varies |= own.varies;
    }
    return true;
  }

  bool is_wanted_for_itself(const Node& node) const {
    bool has_user = false;
    for (int i = 0; i < std::ssize(node.outputs); ++i) {
      const Output value = output_of(node, i);
      if (results_.contains(value)) return true;
      has_user |= users_.contains(value);
    }
    return !has_user;
  }

  int choose_block(const Node& node, Facts& own) {
    int earliest = none, data_inputs = 0, product = none;
    for (const Output& input : node.inputs) {
      const Facts* source = source_of(input);
      data_inputs += !is_weight(input) && !(source && source->is_size);
      if (!source) continue;
      earliest = std::max(earliest, ready_in(*source));
      if (source->is_copied) continue;
      own.follows_depthwise |= source->follows_depthwise;
      if (source->ends_product && users_[input].size() == 1)
        product = std::max(product, source->block);
    }
    int current = int(blocks_.size()) - 1;
    // A changing weight is packed once for all the products of a block.
    const bool is_shared = own.is_written && own.factor.node && products_by_[own.factor] > 2;
    if (own.factor.node && !own.is_depthwise && !is_shared) {
      // The products around a depthwise convolution run in bands with it.
      own.starts_block = !std::exchange(own.follows_depthwise, false);
      if (own.starts_block && (own.varies || blocks_[current].varies)) current = new_block();
      own.ends_product = blocks_[current].has_product = true;
      return current;
    }
    own.follows_depthwise |= own.is_depthwise;
    own.ends_product = own.is_depthwise || (product != none && product == earliest &&
                                            (is_elementwise(node) || data_inputs == 1));
    const bool stays_near =
        own.ends_product || own.is_size ||
        (data_inputs == 1 && !is_elementwise(node) && !own.is_written && !is_repeat(node));
    const auto suits = [&](int block) {
      return !own.varies || blocks_[block].varies || !blocks_[block].has_product;
    };
    if (stays_near && earliest != none && suits(earliest)) return earliest;
    return suits(current) ? current : new_block();
  }

  bool place_in_scan(const Node& node, Facts& own) {
    own.starts_block = true;
    if (node.op->def.role == Role::loop) {
      ScanLoop& scan = scans_[seams_.scans.size()];
      seams_.scans[new_block()] = std::move(scan);
      new_block();
    }
    own.block = int(blocks_.size()) - 1;
    return !own.is_last;
  }

  // An elementwise node moves down to its first user, with which it may fuse.
  void sink(const Node& node) {
    Facts& own = facts_[&node];
    if (own.block == none || own.is_copied || own.ends_product || own.starts_block ||
        !is_elementwise(node) || node.op->def.reads_only_shapes || node.outputs.size() != 1)
      return;
    const auto found = users_.find(output_of(node));
    if (found == users_.end()) return;
    int first = last;
    for (const Node* user : found->second) {
      if (is_scanned(*user) || facts_[user].is_copied) return;
      first = std::min(first, facts_[user].block);
    }
    const auto begins_there = [&](const Node* user) {
      return facts_[user].block == first && facts_[user].starts_block;
    };
    if (std::ranges::none_of(found->second, begins_there)) own.block = first;
  }

  const SegmentSpec& spec_;
  const absl::flat_hash_map<Output, Tensor> constants_;
  const absl::flat_hash_set<Output> results_;
  std::vector<const Node*> nodes_;
  absl::flat_hash_map<const Node*, Facts> facts_;
  absl::flat_hash_map<Output, std::vector<const Node*>> users_;
  std::vector<ScanLoop> scans_;
  absl::flat_hash_map<const Object*, int> first_writes_;
  int first_write_ = last;
  absl::flat_hash_map<Output, int> products_by_;
  std::vector<BlockFacts> blocks_{1};
  Seams seams_;
};

}  // namespace

std::optional<Seams> find_seams(const SegmentSpec& spec) {
  // A gradient's sizes follow from the forward pass's, whether or not its shape rules can tell.
  const bool has_open_input = std::ranges::any_of(spec.inputs, [](const SegmentSpec::Input& input) {
    return input.is_key || !input.value.type().shape.is_static();
  });
  const auto varies = [&](const Node* node) {
    return has_open_size(*node) && (has_open_input || !is_backward(*node));
  };
  if (!spec.has_loops && std::ranges::none_of(spec.nodes, varies)) return std::nullopt;
  return SeamFinder(spec).run();
}

}  // namespace weft
