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
import ctypes, tensorflow as tf
assert ctypes.CDLL("./module.so").main() == 0
assert abs(tf.saved_model.load("line").signatures["serving_default"]()["slope"] - 2) < 1e-4
print(tf.sysconfig.get_lib())')
"$WEFT_PYTHON" -c '
import ctypes
module = ctypes.CDLL("./module.so", ctypes.RTLD_GLOBAL)
import tensorflow as tf
assert module.main() == 0 and tf.saved_model.load("line")'

cmake -S "$here/tensorflow" -B linked -G Ninja -DCMAKE_CXX_COMPILER="$compiler" \
  -DCMAKE_PREFIX_PATH="$prefix" -DTENSORFLOW="$tensorflow"
cmake --build linked
for program in static weft_first weft_last; do linked/$program; done
