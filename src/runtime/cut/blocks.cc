#include "runtime/cut/blocks.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "core/dtypes.h"
#include "graph/op/function_signature.h"
#include "graph/op/registry.h"
#include "runtime/cut/forms.h"
#include "runtime/cut/seams.h"
#include "runtime/lower/unrolling.h"

namespace weft {
namespace {

using Use = Block::Use;
using Nodes = std::vector<const Node*>;

// How many times over the blocks may hold the segment's nodes, by copying work on weights.
constexpr std::size_t max_growth = 4;

Output output_of(const Node* node, int index = 0) { return {const_cast<Node*>(node), index}; }

class Assembler {
 public:
  Assembler(const SegmentSpec& spec, Seams seams) : spec_(spec), seams_(std::move(seams)) {
    for (const SegmentSpec::Input& input : spec.inputs) slot_of(input.value);
    for (const auto& [value, tensor] : spec.constants) {
      slots_[value] = blocks_->slot_count++;
      constants_[value] = tensor;
    }
    for (int i = 0; i < std::ssize(spec.nodes); ++i) positions_[spec.nodes[i]] = i;
  }

  std::unique_ptr<const Blocks> run() && {
    find_known_values();
    std::vector<Nodes> members(seams_.block_count);
    for (const Node* node : spec_.nodes) {
      if (const int block = block_of(node); block != Seams::none) members[block].push_back(node);
    }
    std::vector<Block*> numbered(members.size());
    for (int i = 0; i < std::ssize(members); ++i) {
      if (const auto scan = seams_.scans.find(i); scan != seams_.scans.end()) {
        add_scan(scan->second);
      } else if (!members[i].empty()) {
        numbered[i] = &add_block(std::move(members[i]), {});
        blocks_->stages.push_back({numbered[i]});
      }
      if (node_count_ > max_growth * spec_.nodes.size()) return nullptr;
    }
    if (seams_.scans.empty() && blocks_->stages.size() < 2) return nullptr;

    for (const Output& result : spec_.outputs) blocks_->outputs.push_back(slot_of(result));
    for (const Node* node : spec_.nodes) {
      for (int i = 0; block_of(node) != Seams::none && i < std::ssize(node->outputs); ++i) {
        const Output value = output_of(node, i);
        if (slots_.contains(value))
          numbered[block_of(node)]->outputs.push_back({value, slot_of(value), use_of(value)});
      }
    }
    find_forms(blocks_->all);
    return std::move(blocks_);
  }

 private:
  int block_of(const Node* node) const {
    const auto found = seams_.nodes.find(node);
    return found == seams_.nodes.end() ? Seams::none : found->second.block;
  }

  // A handle has one slot, through whatever it has passed.
  int slot_of(Output value) {
    while (is_handle(value.type().dtype) && seams_.nodes.contains(value.node))
      value = value.node->inputs[value.index];
    const auto [found, is_new] = slots_.try_emplace(value, blocks_->slot_count);
    blocks_->slot_count += is_new;
    return found->second;
  }

  Use use_of(Output value) const {
    return known_.contains(value) ? Use::known : results_.contains(value) ? Use::dense : Use::view;
  }

  // Those that decide shapes.
  void find_known_values() {
    for (std::size_t i = spec_.nodes.size(); i-- > 0;) {
      const Node* node = spec_.nodes[i];
      if (!seams_.nodes.contains(node) || node->op->def.reads_only_shapes) continue;
      bool decides = false;
      for (int k = 0; k < std::ssize(node->outputs); ++k)
        decides |= known_.contains(output_of(node, k));
      const std::vector<const ArgSchema*> args = input_args(*node);
      for (std::size_t k = 0; k < args.size(); ++k) {
        if (decides || args[k]->is_const) known_.insert(node->inputs[k]);
      }
    }
  }

  // A weight is an input instead, so that layers are alike, and share what is made of it.
  const Tensor* inlined_constant(Output value) const {
    const auto found = constants_.find(value);
    if (found == constants_.end())
      return value.node->owner == spec_.nodes[0]->owner ? nullptr : constant_value(value);
    const Tensor& tensor = found->second;
    const bool is_small = tensor.count() <= max_known_elements && !is_handle(tensor.dtype());
    return is_small || known_.contains(value) ? &tensor : nullptr;
  }

  // Of `nodes`, and those that they or `wanted` need among the ones that `is_copied`.
  template <class Predicate>
  Block& add_block(Nodes nodes, const std::vector<Output>& wanted, Predicate is_copied) {
    absl::flat_hash_set<const Node*> members(nodes.begin(), nodes.end());
    const auto need = [&](const Output& value) {
      if (is_copied(value.node) && members.insert(value.node).second) nodes.push_back(value.node);
    };
    std::ranges::for_each(wanted, need);
    for (std::size_t i = 0; i < nodes.size(); ++i) std::ranges::for_each(nodes[i]->inputs, need);
    std::ranges::sort(nodes, {}, &Node::id);
    node_count_ += nodes.size();

    Block& block = blocks_->all.emplace_back();
    absl::flat_hash_set<Output> taken;
    const auto take = [&](const Output& value) {
      if (members.contains(value.node) || !taken.insert(value).second) return;
      if (const Tensor* constant = inlined_constant(value)) {
        block.constants.emplace_back(value, *constant);
      } else {
        block.inputs.push_back({value, slot_of(value)});
      }
    };
    for (const Node* node : nodes) {
      std::ranges::for_each(node->inputs, take);
      block.origins.push_back(positions_.at(node));
    }
    std::ranges::for_each(wanted, take);
    block.nodes = std::move(nodes);
    return block;
  }

  Block& add_block(Nodes nodes, const std::vector<Output>& wanted) {
    return add_block(std::move(nodes), wanted, [&](const Node* node) {
      const auto found = seams_.nodes.find(node);
      return found != seams_.nodes.end() && found->second.is_copied;
    });
  }

  void add_scan(const ScanLoop& loop) {
    std::vector<Block::Port> entering;
    const auto enter = [&](Output value, Use use, int slot = ScanBlocks::none) {
      if (slot == ScanBlocks::none) slot = blocks_->slot_count++;
      return entering.emplace_back(Block::Port{value, slot, use}).slot;
    };
    const auto known = [&](Output value) { return enter(value, Use::known); };
    const Function& body = *loop.loop->attr<FunctionRef>("body");
    const auto bind = [&](int variable, int slot) {
      slots_[output_of(body.parameters[variable])] = slot;
    };

    ScanBlocks scan;
    for (const auto& [start, limit] : loop.bounds)
      scan.bounds.push_back({known(start), known(limit)});
    for (const ScanLoop::Read& read : loop.reads) {
      scan.reads.push_back({enter(read.tensor, Use::dense), known(read.start),
                            known(read.element_shape), slot_of(read.row)});
    }
    for (const int i : loop.invariants) {
      const Output given = loop.loop->inputs[i], after = output_of(loop.loop, i);
      const bool is_tensor = !is_handle(given.type().dtype);
      bind(i, scan.invariants.emplace_back(is_tensor ? enter(given, Use::view) : slot_of(given)));
      if (is_tensor && (results_.contains(after) || used_.contains(after)))
        enter(given, use_of(after), slot_of(after));
    }
    for (const int i : loop.states)
      bind(i, enter(loop.loop->inputs[i], Use::fresh, slot_of(output_of(loop.loop, i))));
    for (const ScanLoop::Collected& list : loop.collected) {
      ScanBlocks::Collected& own = scan.collected.emplace_back();
      own = {list.start ? known(*list.start) : ScanBlocks::none,
             known(list.maker->inputs[1]),
             list.keeps_last,
             {known(list.maker->inputs[0])}};
      for (const Node* stack : list.stacks) {
        own.declared_sizes.push_back(stack->attr<int64_t>("num_elements"));
        own.stacked.push_back(slot_of(output_of(stack)));
        // Any other may come after the loop, and only says how unset elements are shaped.
        if (inlined_constant(stack->inputs[1]))
          own.element_shapes.push_back(known(stack->inputs[1]));
      }
    }

    std::vector<Output> wanted;
    for (const Block::Port& port : entering) wanted.push_back(port.value);
    Block& entry = add_block({}, wanted);
    entry.outputs = std::move(entering);
    add_body(loop, body, scan);
    for (Block* block : {&entry, &blocks_->all.back()})
      block->origins.push_back(positions_.at(loop.loop));
    blocks_->stages.push_back({&entry, std::move(scan)});
  }

  void add_body(const ScanLoop& loop, const Function& body, ScanBlocks& scan) {
    absl::flat_hash_set<const Node*> computing(loop.nodes.begin(), loop.nodes.end());
    const auto computes = [&](const Node* node) { return computing.contains(node); };
    Block* const lifted = loop.lifted.empty() ? nullptr : &add_block(loop.lifted, {}, computes);
    for (const Node* node : loop.lifted) computing.erase(node);

    std::vector<Output> wanted;
    for (const ScanLoop::Collected& list : loop.collected) wanted.push_back(list.row);
    for (const int i : loop.states)
      wanted.insert(wanted.end(), {body.results[i], output_of(body.parameters[i])});
    Nodes nodes = loop.nodes;
    std::erase_if(nodes, std::not_fn(computes));
    Block& block = add_block(std::move(nodes), wanted, computes);
    for (const ScanLoop::Collected& list : loop.collected)
      block.outputs.push_back({list.row, ScanBlocks::none, Use::fresh});
    for (const int i : loop.states) {
      const auto state =
          std::ranges::find(block.inputs, output_of(body.parameters[i]), &Block::Port::value);
      block.updates.emplace_back(state - block.inputs.begin(), body.results[i]);
    }
    for (const Node* node : loop.lifted) {
      if (slots_.contains(output_of(node)))
        lifted->outputs.push_back({output_of(node), slot_of(output_of(node)), Use::fresh});
    }
    scan.lifted = lifted;
    scan.body = &block;
  }

  static absl::flat_hash_set<Output> inputs_of(const Nodes& nodes) {
    absl::flat_hash_set<Output> inputs;
    for (const Node* node : nodes) inputs.insert(node->inputs.begin(), node->inputs.end());
    return inputs;
  }

  const SegmentSpec& spec_;
  const Seams seams_;
  const absl::flat_hash_set<Output> results_{spec_.outputs.begin(), spec_.outputs.end()};
  const absl::flat_hash_set<Output> used_ = inputs_of(spec_.nodes);
  std::unique_ptr<Blocks> blocks_ = std::make_unique<Blocks>();
  absl::flat_hash_map<Output, int> slots_;
  absl::flat_hash_map<Output, Tensor> constants_;
  absl::flat_hash_map<const Node*, int> positions_;
  absl::flat_hash_set<Output> known_;
  std::size_t node_count_ = 0;
};

}  // namespace

Blocks as_one_block(const SegmentSpec& spec) {
  Blocks blocks;
  Block& block = blocks.all.emplace_back(Block{.nodes = spec.nodes});
  block.unrolls_loops = spec.has_loops;
  for (const SegmentSpec::Input& input : spec.inputs)
    block.inputs.push_back({input.value, blocks.slot_count++});
  for (const auto& [value, tensor] : spec.constants) {
    const int slot = blocks.slot_count++;
    if (is_handle(tensor.dtype())) {
      block.inputs.push_back({value, slot});
    } else {
      block.constants.emplace_back(value, tensor);
    }
  }
  for (const Output& output : spec.outputs)
    block.outputs.push_back({output, blocks.outputs.emplace_back(blocks.slot_count++), Use::dense});
  blocks.stages.push_back({&block});
  return blocks;
}

std::unique_ptr<const Blocks> cut_into_blocks(const SegmentSpec& spec) {
  std::optional<Seams> seams = find_seams(spec);
  return seams ? Assembler(spec, std::move(*seams)).run() : nullptr;
}

}  // namespace weft
