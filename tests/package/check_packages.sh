#!/bin/sh
# Usage: check_packages.sh BUILD_FOLDER
# Outside the checkout, a new project trains against the packages that `make package` left there,
# and against the last commit by FetchContent, with the optional parts off.
set -eu
build=$(realpath "$1") here=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$here" "$work/project"
cd "$work"

train() {
  cmake -S project -B "$@" -G Ninja
  cmake --build "$1" --target fit_line
  "$1/fit_line"
}

dpkg-deb --extract "$build"/weft_*.deb deb
train with_deb -DCMAKE_PREFIX_PATH="$work/deb/usr"
mkdir tarball
tar -xf "$build"/weft-*.tar.gz -C tarball --strip-components 1
train with_tarball -DCMAKE_PREFIX_PATH="$work/tarball"
train with_source -DWEFT_URL="file://$(git -C "$here" rev-parse --show-toplevel)" \
  -DWEFT_COMMIT="$(git -C "$here" rev-parse HEAD)" -DWEFT_DISTRIBUTED=OFF -DWEFT_CUDA=OFF -DWEFT_FPGA=OFF
