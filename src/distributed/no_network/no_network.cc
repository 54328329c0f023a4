// What needs gRPC, Gloo or OpenSSL, in a build without them.

#include "core/text.h"
#include "distributed/collectives/algorithms.h"
#include "distributed/config/certificates.h"
#include "distributed/transport.h"

namespace weft {
namespace {

[[noreturn]] void refuse() {
  fail(Code::unimplemented, "this weft was built with WEFT_DISTRIBUTED=OFF, so it has no clusters");
}

}  // namespace

Transport::Transport(TransportOptions) { refuse(); }
Transport::~Transport() = default;
std::string Transport::listen(const std::string&, Acceptor) { refuse(); }
std::shared_ptr<Link> Transport::dial(const std::string&, const std::string&, Link::Handlers) {
  refuse();
}
void Transport::stop() {}

std::unique_ptr<Algorithms> make_gloo_algorithms(Mesh&, std::chrono::milliseconds) { refuse(); }

Credentials make_credentials(std::chrono::hours) { refuse(); }
void write_credentials(const Credentials&, const std::filesystem::path&) { refuse(); }
Credentials read_credentials(const std::filesystem::path&) { refuse(); }

}  // namespace weft
