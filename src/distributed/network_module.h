#pragma once

#include "network/network.h"

namespace weft {

// Loads the module, and with it gRPC, Gloo and OpenSSL, on first use. Throws UNIMPLEMENTED in a
// build without them.
const Network& network();

}  // namespace weft
