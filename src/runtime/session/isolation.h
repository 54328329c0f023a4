#pragma once

#include <optional>

#include "transforms/passes.h"
#include "weft/session.h"

namespace weft {

// A session with copies of the variables, tables and random streams that the cutout uses; nothing
// if it changes none of them. In host memory, a variable's bytes are copied only once written.
std::optional<Session> isolate(const Session& session, const Cutout& cutout);

}  // namespace weft
