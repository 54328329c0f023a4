#include <iostream>

#include "cli/commands.h"
#include "cli/table.h"
#include "core/text.h"
#include "devices/cpu/threads.h"
#include "devices/gpu/gpu_device.h"

namespace weft::cli {

void devices() {
  const int cores = cpu::usable_cores();
  Table table{{"/device:CPU:0", cat(cores, cores == 1 ? " core" : " cores")}};
  const GpuSearch search = find_gpus();
  for (const GpuSearch::Gpu& gpu : search.usable)
    table.push_back({cat("/device:GPU:", gpu.ordinal), gpu.description});
  print_table(table, 0);
  for (const std::string& problem : search.problems)
    std::cout << (search.usable.empty() ? "No GPU: " : "Left out: ") << problem << '\n';
}

}  // namespace weft::cli
