#pragma once

// gRPC's settings and TLS, at both ends of a connection.

#include <grpcpp/channel.h>
#include <grpcpp/server_builder.h>

#include "network/network.h"

namespace weft {

// The most bytes in one gRPC message. It is copied while it is still in the receiver's cache.
constexpr std::size_t chunk_bytes = 1 << 20;

void check_credentials(const Credentials& given);

// Call before any use of gRPC, which prints failures that we report as errors.
void quieten_grpc();

std::shared_ptr<grpc::Channel> open_channel(const std::string& address, const Credentials& given);

// `port` is set when the server is built.
void add_port(grpc::ServerBuilder& builder, const std::string& address, const Credentials& given,
              int& port);

}  // namespace weft
