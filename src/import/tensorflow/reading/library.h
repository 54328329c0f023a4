#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/build/builder.h"
#include "proto/weft/graph.pb.h"

namespace weft {

// The tensors that one name in a signature stands for.
struct NamedRange {
  std::string name;
  int first = 0;
  int count = 0;
};

struct ImportedFunction {
  FunctionRef function;
  std::vector<NamedRange> outputs;
  std::vector<DType> output_dtypes;
  bool is_stateful = false;
  // The longest chain of calls that starts here, counting this one.
  int depth = 1;
};

// Ends the whole import, where an Error would only become one node's defect.
struct ImportRefused {
  Error error;
};

// What all the bodies of one GraphDef share: its functions, each imported when it is first used,
// and the limits on what a small file can make weft allocate.
class Library {
 public:
  using AttrValues = google::protobuf::Map<std::string, proto::AttrValue>;

  Library(proto::GraphDef& definition, GraphState& graph);

  GraphState& graph() const { return graph_; }
  int producer() const { return producer_; }
  std::int64_t& repeat_budget() { return repeat_budget_; }
  // Counts inputs and outputs of nodes against `max_imported_edges`.
  void count_edges(std::int64_t count);

  bool has(const std::string& name) const { return entries_.contains(name); }
  // `attrs` give a generic function's attributes their values.
  const ImportedFunction& function(const std::string& name, const AttrValues& attrs);

 private:
  struct Instance {
    ImportedFunction imported;
    std::optional<Error> defect;
  };
  struct Entry {
    proto::FunctionDef* definition = nullptr;
    // By the values of the attributes.
    std::map<std::string, Instance> instances;
    bool is_being_imported = false;
  };

  void instantiate(Entry& entry, const AttrValues& bound, Instance& instance);
  void import_body(proto::FunctionDef& definition, const AttrValues& bound, ImportedFunction& out);

  GraphState& graph_;
  int producer_;
  std::int64_t repeat_budget_;
  std::int64_t edges_ = 0;
  std::map<std::string, Entry> entries_;
  // The functions that are being imported, outermost first.
  std::vector<ImportedFunction*> callers_;
};

}  // namespace weft
