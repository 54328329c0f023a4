#!/bin/sh
# Usage: check_shared.sh COMPILER PROTOC INSTALLED_LIBRARY_FOLDER
# Trains through pkg-config alone, and checks what the shared library exports and can live beside.
set -eu
compiler=$1 protoc=$2 libraries=$3
export PKG_CONFIG_PATH="$libraries/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
mkdir -p shared_library/proto
cd shared_library

"$compiler" -std=c++20 -c "$(dirname "$0")/fit_line.cc" $(pkg-config --cflags weft)
weft="fit_line.o $(pkg-config --libs weft) -Wl,-rpath,$libraries"
"$compiler" $weft -o alone
printed=$(./alone 2>&1)
[ -z "$printed" ] || { echo "it printed: $printed"; exit 1; }
readelf -d alone | grep 'NEEDED.*libweft\.so\.[0-9]'

foreign=$(nm -D --defined-only "$libraries/libweft.so" | grep -Ev ' _Z(T[ISV])?NK?4weft' || true)
[ -z "$foreign" ] || { echo "it exports: $foreign"; exit 1; }
internal=$(nm -DC --defined-only "$libraries/libweft.so" | grep -E 'weft::(cpu|proto|Prim|Node|Segment|Membership|[A-Za-z]*Access)\b' || true)
[ -z "$internal" ] || { echo "it exports: $internal"; exit 1; }
if ldd alone | grep -E 'grpc|gloo|libssl|gomp'; then exit 1; fi

echo 'syntax = "proto3"; package tensorflow; message GraphDef { int32 version = 3; }' >proto/graph.proto
"$protoc" --cpp_out . proto/graph.proto
"$compiler" -std=c++20 -I. proto/graph.pb.cc $weft $(pkg-config --cflags --libs protobuf) -o with_protobuf
./with_protobuf
