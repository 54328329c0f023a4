#pragma once

#include "weft/svm.h"

namespace weft::svm {

using std::int64_t;

inline void expect(bool holds, const std::string& message) {
  if (!holds) throw Error(Code::invalid_argument, message);
}

void check(const Rows& rows);
void check(const Data& data);
void check(const Options& options);

}  // namespace weft::svm
