#pragma once

#include <string>
#include <vector>

#include "weft/tensor.h"

namespace weft {

// Devices move strings as i64 ids, so that no kernel knows of them. The id 0 is the empty string.
class StringIds {
 public:
  StringIds() = default;
  // Continues `earlier`, if any, which must outlive this and gain no more strings.
  explicit StringIds(const StringIds* earlier);

  Tensor ids_of(const Tensor& strings);
  Tensor strings_of(const Tensor& ids) const;

 private:
  const std::string& at(std::int64_t id) const;

  const StringIds* earlier_ = nullptr;
  std::int64_t first_id_ = 1;
  std::vector<const std::string*> strings_;
  Tensors owners_;
};

}  // namespace weft
