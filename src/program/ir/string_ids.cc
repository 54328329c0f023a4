#include "program/ir/string_ids.h"

#include <numeric>

#include "core/memory_budget.h"
#include "core/tensors.h"

namespace weft {

StringIds::StringIds(const StringIds* earlier)
    : earlier_(earlier),
      first_id_(earlier ? earlier->first_id_ + std::ssize(earlier->strings_) : 1) {}

Tensor StringIds::ids_of(const Tensor& strings) {
  Tensor ids = uninitialized(i64, strings.shape());
  const auto elements = ids.data<std::int64_t>();
  std::iota(elements.begin(), elements.end(), first_id_ + std::ssize(strings_));
  for (const std::string& text : strings.data<std::string>()) strings_.push_back(&text);
  owners_.push_back(strings);
  return ids;
}

Tensor StringIds::strings_of(const Tensor& ids) const {
  std::size_t bytes = 0;
  for (const std::int64_t id : ids.data<std::int64_t>()) bytes += id == 0 ? 0 : at(id).size();
  require_room(bytes);
  Tensor strings(DType::string, ids.shape());
  std::string* next = strings.data<std::string>().data();
  for (const std::int64_t id : ids.data<std::int64_t>()) {
    if (id != 0) *next = at(id);
    ++next;
  }
  return strings;
}

const std::string& StringIds::at(std::int64_t id) const {
  return id < first_id_ ? earlier_->at(id) : *strings_[id - first_id_];
}

}  // namespace weft
