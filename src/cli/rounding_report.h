#pragma once

// What `convert --weights` does to a model, and says of it.

#include "cli/arguments.h"
#include "weft/model.h"

namespace weft::cli {

// Rounds the model's weights, and gives the report.
std::string round_and_report(Model& model, const Arguments& arguments);

}  // namespace weft::cli
