#include "runtime/cut/scan_blocks.h"

#include <algorithm>

#include "core/dtypes.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

using Use = Block::Use;
using Keeps = ScanLoop::Collected::Keeps;
using Nodes = BlockMaker::Nodes;

class ScanCutter {
 public:
  ScanCutter(const ScanLoop& loop, BlockMaker& maker, absl::flat_hash_map<Output, int>& stacks)
      : loop_(loop), maker_(maker), stacks_(stacks) {}

  Blocks::Stage run() && {
    enter_sizes();
    enter_values();
    std::vector<Output> wanted;
    for (const Block::Port& port : entering_) wanted.push_back(port.value);
    Block& entry = maker_.add({}, wanted);
    entry.outputs = std::move(entering_);
    entry.origins.push_back(maker_.position_of(loop_.loop));

    add_fixed();
    Block* const lifted = loop_.lifted.empty() ? nullptr : &add_products(loop_.lifted);
    if (!loop_.sunk.empty()) add_sunk();
    add_body();
    for (const Node* node : loop_.lifted) {
      const Output value = output_of(*node);
      if (std::ranges::count(scan_.body->inputs, value, &Block::Port::value) > 0)
        lifted->outputs.push_back({value, maker_.slot_of(value), Use::fresh});
    }
    scan_.lifted = lifted;
    return {&entry, std::move(scan_)};
  }

 private:
  int enter(Output value, Use use, std::optional<int> slot = {}) {
    return entering_.emplace_back(Block::Port{value, slot ? *slot : maker_.new_slot(), use}).slot;
  }

  void enter_known(Output value) {
    if (!scan_.known.contains(value)) scan_.known[value] = enter(value, Use::known);
  }

  int enter_stack(Output value) {
    if (!stacks_.contains(value))
      stacks_[value] =
          is_handle(value.type().dtype) ? maker_.slot_of(value) : enter(value, Use::dense);
    return scan_.stacks[value] = stacks_[value];
  }

  void enter(Extent extent) {
    extent.counts_rows ? void(enter_stack(extent.value)) : enter_known(extent.value);
  }

  void bind(Output value, int slot) { maker_.bind(value, scan_.slots[value] = slot); }

  void enter_sizes() {
    for (const ScanLoop::Bound& bound : loop_.bounds) {
      enter_known(bound.start);
      enter(bound.limit);
    }
    for (const ScanLoop::Counter& counter : loop_.counters) {
      enter_known(counter.start);
      bind(counter.last, maker_.new_slot());
    }
    for (const ScanLoop::Requirement& requirement : loop_.requirements) enter(requirement.extent);
    for (const ScanLoop::Fit& fit : loop_.fits) {
      enter_stack(fit.stack);
      enter({fit.shape, fit.is_of_rows});
    }
  }

  void enter_values() {
    for (const auto& [inside, outside, after] : loop_.invariants) {
      const bool is_tensor = !is_handle(outside.type().dtype);
      bind(inside, is_tensor ? enter(outside, Use::view) : maker_.slot_of(outside));
      if (is_tensor && after.node) enter(outside, maker_.use_of(after), maker_.slot_of(after));
    }
    for (const ScanLoop::State& state : loop_.states) {
      bind(state.inside, enter(state.initial, Use::fresh));
      if (state.after.node) maker_.bind(state.after, maker_.slot_of(state.inside));
    }
    for (const ScanLoop::Read& read : loop_.reads) {
      enter_stack(read.stack);
      bind(read.row, maker_.new_slot());
    }
    for (const ScanLoop::Collected& list : loop_.collected) enter_stack(list.stack);
    for (const auto& [node, stack] : loop_.stack_nodes)
      maker_.bind(output_of(*node), stacks_.at(stack));
    for (const auto& [node, stack] : loop_.concat_nodes) bind(output_of(*node), maker_.new_slot());
  }

  bool is_sunk(Output value) const { return sunk_.contains(through_identities(value).node); }

  void add_fixed() {
    std::vector<Output> rows;
    for (const ScanLoop::Collected& list : loop_.collected) {
      if (list.keeps == Keeps::fixed && fixed_.contains(list.row.node)) rows.push_back(list.row);
    }
    if (rows.empty()) return;
    Block& block = maker_.add({}, rows, [&](const Node* node) { return fixed_.contains(node); });
    for (const Output& row : rows) block.outputs.push_back({row, maker_.slot_of(row)});
    scan_.fixed = &block;
  }

  Block& add_products(const Nodes& nodes) {
    return maker_.add(nodes, {}, [&](const Node* node) {
      return fixed_.contains(node) || (node->is("Identity") && is_sunk_state(output_of(*node)));
    });
  }

  bool is_sunk_state(Output value) const {
    return std::ranges::any_of(loop_.states, [&](const ScanLoop::State& state) {
      return state.inside == through_identities(value) && is_sunk(state.next);
    });
  }

  static void add_update(Block& block, Output state, Output next) {
    const auto input = std::ranges::find(block.inputs, state, &Block::Port::value);
    block.updates.emplace_back(input - block.inputs.begin(), next);
  }

  void add_sunk() {
    Block& block = add_products(loop_.sunk);
    for (const ScanLoop::State& state : loop_.states) {
      if (is_sunk(state.next)) add_update(block, state.inside, through_identities(state.next));
    }
    for (const ScanLoop::Collected& list : loop_.collected) {
      if (is_sunk(list.row))
        block.outputs.push_back({list.row, stacks_.at(list.stack), Use::fresh});
    }
    scan_.sunk = &block;
  }

  // Whether the sunk products get it from the body.
  bool comes_from_body(Output value) const {
    const auto is_its_row = [&](const ScanLoop::Read& read) {
      return read.row == value && !read.is_zeros;
    };
    return !is_sunk_state(value) && std::ranges::none_of(loop_.reads, is_its_row) &&
           std::ranges::count(loop_.invariants, value, &ScanLoop::Invariant::inside) == 0;
  }

  void add_body() {
    std::vector<Block::Port> outputs;
    for (const auto& [row, stack, keeps] : loop_.collected) {
      if (keeps == Keeps::fixed || is_sunk(row)) continue;
      outputs.push_back(
          keeps == Keeps::size
              ? Block::Port{row, maker_.slot_of(row), Use::known}
              : Block::Port{row, stacks_.at(stack), keeps == Keeps::last ? Use::fresh : Use::row});
    }
    scan_.kept_outputs = outputs.size();
    for (std::size_t i = 0; scan_.sunk && i < scan_.sunk->inputs.size(); ++i) {
      const Block::Port& input = scan_.sunk->inputs[i];
      if (comes_from_body(input.value)) outputs.push_back({input.value, input.slot, Use::row});
    }
    std::vector<Output> wanted;
    for (const Block::Port& output : outputs) wanted.push_back(output.value);
    std::vector<ScanLoop::State> states = loop_.states;
    std::erase_if(states, [&](const ScanLoop::State& state) { return is_sunk(state.next); });
    for (const ScanLoop::State& state : states)
      wanted.insert(wanted.end(), {state.next, state.inside});

    Nodes nodes = loop_.nodes;
    std::erase_if(nodes, [&](const Node* node) {
      return std::ranges::count(loop_.lifted, node) > 0 || is_sunk(output_of(*node));
    });
    Block& block = maker_.add(std::move(nodes), wanted, [](const Node*) { return false; });
    block.outputs = std::move(outputs);
    for (const ScanLoop::State& state : states) add_update(block, state.inside, state.next);
    block.origins.push_back(maker_.position_of(loop_.loop));
    scan_.body = &block;
  }

  const ScanLoop& loop_;
  BlockMaker& maker_;
  absl::flat_hash_map<Output, int>& stacks_;
  const absl::flat_hash_set<const Node*> fixed_{loop_.fixed.begin(), loop_.fixed.end()},
      sunk_{loop_.sunk.begin(), loop_.sunk.end()};
  ScanBlocks scan_{loop_};
  std::vector<Block::Port> entering_;
};

}  // namespace

Blocks::Stage cut_scan(const ScanLoop& loop, BlockMaker& maker,
                       absl::flat_hash_map<Output, int>& stacks) {
  return ScanCutter(loop, maker, stacks).run();
}

}  // namespace weft
