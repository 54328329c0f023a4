#include "network/channels.h"

#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/version_info.h>

#include <cstdlib>

#include "core/text.h"

namespace weft {
namespace {

constexpr std::pair<const char*, int> channel_settings[] = {
    {GRPC_ARG_ALLOW_REUSEPORT, 0},
    {GRPC_ARG_ENABLE_HTTP_PROXY, 0},
    {GRPC_ARG_ENABLE_RETRIES, 0},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    // Otherwise a new link would inherit an old one's connection, and its back-off.
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
    {GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1},
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 * chunk_bytes},
    {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 8 * chunk_bytes},
};

std::shared_ptr<grpc::ServerCredentials> server_credentials(const Credentials& given) {
  if (given.insecure) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = given.authority;
  tls.pem_key_cert_pairs.push_back({given.private_key, given.certificate});
  return grpc::SslServerCredentials(tls);
}

}  // namespace

void check_credentials(const Credentials& given) {
  if (given.insecure) return;
  require(!given.authority.empty() && !given.certificate.empty() && !given.private_key.empty(),
          "a cluster needs credentials: an authority, a certificate and a private key; "
          "plaintext needs Credentials::insecure or --insecure");
  const auto require_pem = [](const std::string& text, const char* part) {
    require(text.find("-----BEGIN ") != std::string::npos, "the credentials' ", part,
            " is not PEM text");
  };
  require_pem(given.authority, "authority");
  require_pem(given.certificate, "certificate");
  require_pem(given.private_key, "private key");
}

void quieten_grpc() {
  // Later versions write to Abseil's log, where any threshold would hide the program's own lines.
#if GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR < 64
  // A program that was using gRPC already keeps its log.
  if (!grpc_is_initialized() && !std::getenv("GRPC_VERBOSITY"))
    gpr_set_log_verbosity(static_cast<gpr_log_severity>(GPR_LOG_SEVERITY_ERROR + 1));
#endif
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& address, const Credentials& given) {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : channel_settings) arguments.SetInt(name, value);
  if (!given.insecure && !given.server_name.empty())
    arguments.SetSslTargetNameOverride(given.server_name);
  return grpc::CreateCustomChannel(
      "dns:///" + address,
      given.insecure
          ? grpc::InsecureChannelCredentials()
          : grpc::SslCredentials({given.authority, given.private_key, given.certificate}),
      arguments);
}

void add_port(grpc::ServerBuilder& builder, const std::string& address, const Credentials& given,
              int& port) {
  for (const auto& [name, value] : channel_settings) builder.AddChannelArgument(name, value);
  builder.AddListeningPort(address, server_credentials(given), &port);
}

}  // namespace weft
