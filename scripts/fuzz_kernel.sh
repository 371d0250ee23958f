#!/usr/bin/env bash
# Fuzzes the kernel, guided by coverage, with its assertions and the address and undefined-behaviour sanitizers.
# Needs clang and its libFuzzer (on Debian, the packages clang and libclang-rt-dev).
# Arguments go to libFuzzer, such as -max_total_time=1200. The corpus and any finds stay in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
out=${FUZZ_DIR:-build/fuzz}
mkdir -p "$out/corpus"
compile=("${CXX:-clang++}" -std=c++17 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -Ilocalgen/kernel
    -fsanitize=address,undefined -fno-sanitize-recover=all)

is_stale() { [ ! -e "$1" ] || [ -n "$(find "${@:2}" -name '*.?pp' -newer "$1")" ]; }

if is_stale "$out/kernel.o" localgen/kernel; then  # As one translation unit, which is quickest.
    find localgen/kernel -name '*.cpp' -not -path '*/python/*' | sed 's/.*/#include "&"/' |
        "${compile[@]}" -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp -I. -xc++ -c - -o "$out/kernel.o"
fi
if is_stale "$out/target" localgen/kernel tests/fuzz/kernel; then
    "${compile[@]}" -fsanitize=fuzzer -fno-sanitize-coverage=trace-cmp tests/fuzz/kernel/target.cpp "$out/kernel.o" \
        -o "$out/target"
fi
exec "$out/target" -max_len=400 -len_control=0 -timeout=60 -max_total_time=60 -artifact_prefix="$out/" "$@" "$out/corpus"
