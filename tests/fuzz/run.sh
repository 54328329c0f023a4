#!/bin/sh
# Usage: run.sh BUILD_FOLDER SECONDS [TARGET]...
# What is learnt stays in BUILD_FOLDER/corpus. Logs, and an input that fails, are written beside it.
# `WEFT_FUZZ=TARGET bin/fuzzer FILE` tries it again.
set -eu
cd "$1"
seconds=$2
shift 2

[ -d corpus ] || WEFT_CORPUS=corpus bin/test_fuzz '[fuzz]'
[ $# -gt 0 ] || set -- $(ls corpus)
# Files are written for each input, and flushed.
export TMPDIR=/dev/shm
printf '%s\n' "$@" | xargs -P "$(nproc)" -n 1 sh -c '
  if WEFT_FUZZ=$1 bin/fuzzer "corpus/$1" -artifact_prefix="$1-" -max_total_time="$0" -max_len=16384 \
    -timeout=25 -rss_limit_mb=6000 -malloc_limit_mb=2000 >"$1.log" 2>&1
  then echo "$1: $(tail -n 1 "$1.log")"
  else echo "$1 FAILED: see $PWD/$1.log"; exit 1
  fi' "$seconds"
