#pragma once

#include <chrono>
#include <filesystem>

#include "weft/target.h"

namespace weft {

// A new authority, and one certificate from it for all of a cluster's tasks and clients. The
// authority's key is thrown away, so nobody can add another.
Credentials make_credentials(std::chrono::hours lifetime);

// The files have the names of a Kubernetes TLS secret. Only their owner can read the key.
void write_credentials(const Credentials& credentials, const std::filesystem::path& folder);
// Throws if a file is missing or no PEM, the key is another's, or the certificate has expired.
Credentials read_credentials(const std::filesystem::path& folder);

}  // namespace weft
