#!/usr/bin/env bash
# What ClusterFuzzLite and OSS-Fuzz run, in the root of the sources, with their compilers and flags in the environment.
set -euo pipefail

# The image that runs the targets has no SPIRV-Tools, and no drivers for `backends`.
mapfile -t targets < <(basename --suffix=.rs fuzz/fuzz_targets/*.rs | grep -vx backends)
FUZZ_FEATURES=${FUZZ_FEATURES-bundled-validator} fuzz/build "${targets[@]}"

for name in "${targets[@]}"; do
  zip --quiet --junk-paths "${OUT:?}/${name}_seed_corpus.zip" "$OUT/${name}_seed_corpus"/*
done
