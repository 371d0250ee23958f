#!/usr/bin/env bash
# Builds the kernel with GCC's address and undefined-behaviour sanitizers, and fuzzes it.
# Arguments go to tests/fuzz/constraints.py, such as: --runs 2000 --seed 5000
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT

CXXFLAGS="-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS" \
    "$python" -m pip install -q --no-deps --target "$site" -C cmake.build-type=None -C install.strip=false .

# Python itself is not instrumented, so the runtimes are preloaded and its own leaks are not reported.
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" ASAN_OPTIONS=detect_leaks=0 \
    PYTHONPATH="$site" "$python" -m tests.fuzz.constraints "$@"
echo "no finds"
