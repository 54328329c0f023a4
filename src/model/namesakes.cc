#include "model/namesakes.h"

#include <absl/container/flat_hash_map.h>
#include <farmhash.h>

#include <algorithm>
#include <sstream>

#include "core/text.h"
#include "formats/weight_files.h"
#include "graph/build/builder.h"

namespace weft {
namespace {

using std::uint64_t;

// Three things about a variable that no compiler decides. Each but the first is 0 if not known.
struct Place {
  // A hash of the inputs that reach its layer, and of how many weights lie between.
  uint64_t sources = 0;
  uint64_t layer_number = 0;
  // Where it and the others of its line of source first meet: a hash of the op, and their order.
  uint64_t meeting = 0, position = 0;
};

struct Namesake {
  const VariableRecord* record;
  Place place;
};
using Family = std::vector<Namesake>;

// Trained variables that asked for one name, and have one shape.
std::vector<Family> families_in(const GraphState& graph) {
  std::map<std::string, Family> by_name;
  for (const VariableRecord& record : graph.variables) {
    if (!record.trainable || record.asked_name.empty()) continue;
    by_name[cat(record.asked_name, record.handle->attr<Shape>("shape"))].push_back(
        {&record, {.layer_number = record.layer_number}});
  }
  std::vector<Family> families;
  for (auto& [name, family] : by_name) {
    if (family.size() > 1) families.push_back(std::move(family));
  }
  return families;
}

// By the id of each trained variable's handle.
absl::flat_hash_map<int, uint64_t> find_sources(const GraphState& graph) {
  struct Reach {
    uint64_t least_input = UINT64_MAX, greatest_input = 0, depth = 0;
    // The handle, if the node is no more than a read or a cast of a variable.
    const Node* weight = nullptr;
  };
  std::vector<Reach> reaches(graph.main.nodes.size());
  for (const VariableRecord& record : graph.variables) {
    if (record.trainable) reaches[record.handle->id].weight = record.handle;
  }
  absl::flat_hash_map<int, uint64_t> sources;
  for (const Node& node : graph.main.nodes) {
    Reach& own = reaches[node.id];
    if (node.is("Placeholder"))
      own.least_input = own.greatest_input = util::Fingerprint64(node.name);
    if (node.inputs.size() == 1) own = reaches[node.inputs[0].node->id];
    if (node.inputs.size() <= 1 || node.outputs.empty()) continue;
    for (const Output& input : node.inputs) {
      const Reach& other = reaches[input.node->id];
      own = {std::min(own.least_input, other.least_input),
             std::max(own.greatest_input, other.greatest_input), std::max(own.depth, other.depth)};
    }
    bool has_weights = false;
    for (const Output& input : node.inputs) {
      const Node* weight = reaches[input.node->id].weight;
      if (!weight) continue;
      has_weights = true;
      sources.try_emplace(weight->id, util::Fingerprint64(cat(own.least_input, ' ',
                                                              own.greatest_input, ' ', own.depth)));
    }
    own.depth += has_weights;
  }
  return sources;
}

// `twins` have the same sources, and were called from one line.
void find_meeting(const Function& main, const std::vector<Namesake*>& twins) {
  absl::flat_hash_map<int, std::vector<Namesake*>> reached;
  for (Namesake* twin : twins) reached[twin->record->handle->id] = {twin};
  for (std::size_t id = twins[0]->record->handle->id; id < main.nodes.size(); ++id) {
    std::vector<Namesake*> met;
    for (const Output& input : main.nodes[id].inputs) {
      const auto found = reached.find(input.node->id);
      if (found == reached.end()) continue;
      for (Namesake* twin : found->second) {
        if (std::ranges::count(met, twin) == 0) met.push_back(twin);
      }
    }
    if (met.size() == twins.size()) {
      for (uint64_t position = 0; Namesake * twin : met) {
        twin->place.meeting = util::Fingerprint64(main.nodes[id].op_name);
        twin->place.position = ++position;
      }
      return;
    }
    if (!met.empty()) reached[int(id)] = std::move(met);
  }
}

std::vector<Family> placed_families(const Graph& graph) {
  // One expression has no more, though a loop may.
  constexpr std::size_t max_twins = 16;
  const GraphState& state = GraphAccess::state(graph);
  std::vector<Family> families = families_in(state);
  if (families.empty()) return {};
  auto sources = find_sources(state);
  for (Family& family : families) {
    std::map<std::pair<uint64_t, int>, std::vector<Namesake*>> alike;
    for (Namesake& member : family) {
      member.place.sources = sources[member.record->handle->id];
      alike[{member.place.sources, member.record->handle->where.line}].push_back(&member);
    }
    for (const auto& [likeness, twins] : alike) {
      if (twins.size() > 1 && twins.size() <= max_twins) find_meeting(state.main, twins);
    }
  }
  return families;
}

struct Move {
  const std::string* name;
  Place then, now;
};

bool have_swapped(const Move& a, const Move& b) {
  if (a.then.sources != b.then.sources || a.now.sources != b.now.sources) return false;
  const auto is_reversed = [&](uint64_t Place::*field) {
    return a.then.*field && b.then.*field && a.now.*field && b.now.*field &&
           a.then.*field < b.then.*field && a.now.*field > b.now.*field;
  };
  return is_reversed(&Place::layer_number) ||
         (a.then.meeting == a.now.meeting && is_reversed(&Place::position));
}

void require_unswapped(const std::vector<Move>& moves) {
  // A graph with other layers or inputs says nothing by its sources.
  std::multiset<uint64_t> then, now;
  for (const Move& move : moves) {
    then.insert(move.then.sources);
    now.insert(move.now.sources);
  }
  const bool is_alike = then == now;
  for (const Move& a : moves) {
    for (const Move& b : moves) {
      const bool took_its_place =
          is_alike && a.now.sources != a.then.sources && a.now.sources == b.then.sources;
      if (!took_its_place && !have_swapped(a, b)) continue;
      fail(Code::failed_precondition, "the layers of ", quote(*a.name), " and ", quote(*b.name),
           " were numbered in another order when they were saved, as another compiler may do; give "
           "each layer the name that it had then");
    }
  }
}

}  // namespace

void note_namesakes(const Graph& graph, NamedTensors& weights) {
  std::string note;
  for (Family& family : placed_families(graph)) {
    // Only the order counts, and the numbers depend on what else the process has built.
    std::ranges::stable_sort(family, {},
                             [](const Namesake& one) { return one.place.layer_number; });
    uint64_t rank = 0, previous = 0;
    for (const auto& [record, place] : family) {
      rank += std::exchange(previous, place.layer_number) != place.layer_number;
      note += cat(util::Fingerprint64(record->name), ' ', place.sources, ' ', rank, ' ',
                  place.meeting, ' ', place.position, '\n');
    }
  }
  if (!note.empty()) weights[note_key] = Tensor::scalar(note);
}

void require_unswapped(const Graph& graph, const Tensor& note,
                       const std::set<std::string>& restored) {
  std::istringstream lines(note.item<std::string>());
  absl::flat_hash_map<uint64_t, Place> saved;
  uint64_t name = 0;
  for (Place place;
       lines >> name >> place.sources >> place.layer_number >> place.meeting >> place.position;)
    saved[name] = place;
  for (const Family& family : placed_families(graph)) {
    std::vector<Move> moves;
    for (const auto& [record, place] : family) {
      const auto found = saved.find(util::Fingerprint64(record->name));
      if (found != saved.end() && restored.contains(record->name))
        moves.push_back({&record->name, found->second, place});
    }
    require_unswapped(moves);
  }
}

}  // namespace weft
