#!/bin/sh
# Usage: run.sh BUILD_FOLDER SECONDS [TARGET]...
# What is learnt stays in BUILD_FOLDER/corpus. An input that fails is written beside it, and
# `WEFT_FUZZ=TARGET bin/fuzzer FILE` tries it again.
set -eu
cd "$1"
seconds=$2
shift 2

[ -d corpus ] || WEFT_CORPUS=corpus bin/test_fuzz '[fuzz]'
[ $# -gt 0 ] || set -- $(ls corpus)
# Files are written for each input, and flushed.
export TMPDIR=/dev/shm
printf '%s\n' "$@" | xargs -P "$(nproc)" -I NAME env WEFT_FUZZ=NAME bin/fuzzer corpus/NAME \
  -artifact_prefix=NAME- -max_total_time="$seconds" -max_len=16384 -timeout=25 \
  -rss_limit_mb=6000 -malloc_limit_mb=100000 -verbosity=0 -print_final_stats=1
