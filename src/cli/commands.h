#pragma once

// Each command prints to standard output, and throws if it fails.

#include "cli/arguments.h"

namespace weft::cli {

void run(const Arguments& arguments);
void grad(const Arguments& arguments);
void bench(const Arguments& arguments);
void show(const Arguments& arguments);
void convert(const Arguments& arguments);
void devices();

}  // namespace weft::cli
