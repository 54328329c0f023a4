#!/bin/sh
# Usage: check_shared.sh COMPILER INSTALLED_LIBRARY_FOLDER
# Trains through pkg-config alone, and checks what the shared library exports.
set -eu
compiler=$1 libraries=$2

"$compiler" -std=c++20 "$(dirname "$0")/fit_line.cc" -o fit_line_shared \
  $(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs weft)
printed=$(LD_LIBRARY_PATH=$libraries ./fit_line_shared 2>&1)
[ -z "$printed" ] || { echo "it printed: $printed"; exit 1; }
readelf -d fit_line_shared | grep 'NEEDED.*libweft\.so\.[0-9]'

foreign=$(nm -D --defined-only "$libraries/libweft.so" | grep -Ev ' _Z(T[ISV])?NK?4weft' || true)
[ -z "$foreign" ] || { echo "it exports: $foreign"; exit 1; }
