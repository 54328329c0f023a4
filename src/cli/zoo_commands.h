#pragma once

// The commands for published models.

#include "cli/arguments.h"

namespace weft::cli {

void generate(const Arguments& arguments);
void perplexity(const Arguments& arguments);
void embed(const Arguments& arguments);

// Whether `convert` is to call that.
bool is_published(const Arguments& arguments);
void convert_published(const Arguments& arguments);

}  // namespace weft::cli
