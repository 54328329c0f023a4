#include "graph/op/registry.h"

namespace weft {

std::span<const OpDef> fingerprint_ops();
std::span<const OpDef> letter_case_ops();
std::span<const OpDef> regex_ops();
std::span<const OpDef> string_conversion_ops();
std::span<const OpDef> string_hash_ops();
std::span<const OpDef> string_join_ops();
std::span<const OpDef> string_split_ops();
std::span<const OpDef> unicode_ops();

void add_strings_ops(Registry& registry) {
  registry.add(letter_case_ops());
  registry.add(regex_ops());
  registry.add(string_conversion_ops());
  registry.add(string_hash_ops());
  registry.add(string_join_ops());
  registry.add(string_split_ops());
  registry.add(unicode_ops());
  registry.add(fingerprint_ops());
}

}  // namespace weft
