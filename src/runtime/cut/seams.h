#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "runtime/cut/segment_spec.h"
#include "runtime/scans/scan_loop.h"

namespace weft {

// Which block each node of a segment belongs to. Blocks begin at products by weights, whose
// operands are in memory anyway, so that a cut costs no fusion. Writes to variables are in the
// last, but for those to caches. It follows from the graph alone, so results never depend on which
// sizes came before.
struct Seams {
  static constexpr int none = -1;

  struct Placed {
    int position;
    // `none` for a node that a scan stands for, or that only its users' blocks have.
    int block = none;
    // It depends on weights alone, and so each block that uses it has a copy.
    bool is_copied = false;
  };

  absl::flat_hash_map<const Node*, Placed> nodes;
  int block_count = 0;
  // By the number of the block that comes just before each, which has no nodes of its own.
  std::map<int, ScanLoop> scans;
};

std::optional<Seams> find_seams(const SegmentSpec& spec);

}  // namespace weft
