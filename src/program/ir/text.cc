#include "program/ir/text.h"

#include <absl/strings/str_join.h>

#include <map>

#include "core/text.h"
#include "program/ir/function_names.h"
#include "program/ir/trace.h"

namespace weft {

std::string text_of(const Program& program) {
  std::map<Buffer::Kind, std::map<int, std::size_t>> numbers;
  const auto describe = [&](std::string* text, const View& view) {
    constexpr const char* prefixes[] = {"t", "c", "in", "out"};
    const Buffer& buffer = program.buffers[view.buffer];
    auto& known = numbers[buffer.kind];
    const std::size_t number = buffer.kind >= Buffer::Kind::input
                                   ? buffer.place
                                   : known.try_emplace(view.buffer, known.size()).first->second;
    *text += cat(prefixes[int(buffer.kind)], number, Dims(view.dims));
    if (!is_dense(view)) *text += cat('{', absl::StrJoin(view.strides, ","), '}');
    if (view.offset != 0) *text += cat('+', view.offset);
  };
  std::string text;
  for (const Instruction& instruction : program.instructions) {
    std::string name = name_of(instruction.primitive);
    if (const auto* map = std::get_if<Map>(&instruction.primitive)) {
      for (const Map::Step& step : map->steps) {
        if (step.action == Map::Action::apply) name += cat(' ', name_of(step.fn));
        if (step.action == Map::Action::reduce) name += cat(" reduce_", name_of(step.fn));
      }
    }
    const std::string results = absl::StrJoin(instruction.results, ", ", describe);
    text += cat(results, results.empty() ? "" : " = ", name, " (",
                absl::StrJoin(instruction.operands, ", ", describe), ")\n");
  }
  return text;
}

}  // namespace weft
