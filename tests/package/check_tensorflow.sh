#!/bin/sh
# Usage: check_tensorflow.sh COMPILER INSTALLED_PREFIX LIBRARY_SUBFOLDER
# Runs weft in one process with the TensorFlow that WEFT_PYTHON has: loaded into it, and linked with it.
set -eu
[ -n "${WEFT_PYTHON:-}" ] || exit 77
compiler=$1 prefix=$2 libraries=$2/$3 here=$(dirname "$0")
export PKG_CONFIG_PATH="$libraries/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
mkdir -p beside_tensorflow
cd beside_tensorflow

"$compiler" -std=c++20 -fPIC -shared "$here/fit_line.cc" $(pkg-config --cflags --libs weft) \
  -Wl,-rpath,"$libraries" -o module.so
tensorflow=$("$WEFT_PYTHON" -c '
import ctypes, os, tensorflow as tf
assert ctypes.CDLL("./module.so", os.RTLD_DEEPBIND).main() == 0
assert abs(tf.saved_model.load("line").signatures["serving_default"]()["slope"] - 2) < 1e-4
print(tf.sysconfig.get_lib())')

cmake -S "$here/tensorflow" -B linked -G Ninja -DCMAKE_CXX_COMPILER="$compiler" \
  -DCMAKE_PREFIX_PATH="$prefix" -DTENSORFLOW="$tensorflow"
cmake --build linked
linked/uses_both
# Sharing TensorFlow's protobuf would work only while the two versions happen to agree.
! nm -D linked/uses_both | grep 6google8protobuf
