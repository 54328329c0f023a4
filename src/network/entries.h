#pragma once

// The members of `Network`.

#include "network/network.h"

namespace weft {

std::shared_ptr<Switchboard> open_switchboard(Switchboard::Options options);
std::unique_ptr<GlooContext> connect_gloo(const GlooContext::Options& options);
Credentials issue_credentials(std::chrono::hours lifetime);
Credentials vet_credentials(Credentials credentials, const std::filesystem::path& folder);

}  // namespace weft
