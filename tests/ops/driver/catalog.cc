#include "ops/driver/catalog.h"

namespace weft::testing {
namespace {

struct Catalog {
  std::vector<std::vector<OpCase> (*)()> tables;
  std::vector<std::string> scenario_ops;
};

Catalog& catalog() {
  static Catalog instance;
  return instance;
}

}  // namespace

OpCases::OpCases(std::vector<OpCase> (*rows)()) { catalog().tables.push_back(rows); }

Scenario::Scenario(std::initializer_list<const char*> ops) {
  for (const char* op : ops) catalog().scenario_ops.emplace_back(op);
}

const std::map<std::string, std::vector<OpCase>>& rows_by_op() {
  static const auto rows = [] {
    std::map<std::string, std::vector<OpCase>> found;
    for (const auto table : catalog().tables) {
      for (const OpCase& row : table()) found[row.op].push_back(row);
    }
    return found;
  }();
  return rows;
}

const std::vector<std::string>& scenario_ops() { return catalog().scenario_ops; }

}  // namespace weft::testing
