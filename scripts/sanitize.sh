#!/usr/bin/env bash
# Builds the kernel with its assertions and GCC's address and undefined-behaviour sanitizers, and fuzzes it.
# Arguments go to tests/fuzz/constraints.py, such as: --runs 2000 --seed 5000
# With --threads first, the sanitizer is ThreadSanitizer, and the others go to tests/fuzz/threads.py.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT

sanitizers=address,undefined runtime=libasan.so fuzzer=constraints launch=(env)
if [ "${1:-}" = --threads ]; then
    shift
    # ThreadSanitizer needs addresses that a recent Linux may give to others, unless it is told not to randomize them.
    sanitizers=thread runtime=libtsan.so fuzzer=threads launch=(setarch -R env)
fi

# With no optimization the build is quickest. For a long run, set CXXFLAGS=-O1.
"$python" -m pip install -q --no-deps --target "$site" -C cmake.define.LOCALGEN_SANITIZE=ON \
    -C cmake.define.LOCALGEN_SANITIZERS=$sanitizers -C cmake.build-type=None -C install.strip=false .

# Python itself is not instrumented, so the runtimes are preloaded and its own leaks are not reported.
# The kernel is loaded by its path, because an editable install would find its own before any on PYTHONPATH.
"${launch[@]}" LD_PRELOAD="$(g++ -print-file-name=$runtime) $(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0 "$python" - "$site"/_localgen_kernel*.so $fuzzer "$@" <<'PYTHON'
import importlib.util, runpy, sys

spec = importlib.util.spec_from_file_location("_localgen_kernel", sys.argv.pop(1))
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
runpy.run_module(f"tests.fuzz.{sys.argv.pop(1)}", run_name="__main__")
PYTHON
echo "no finds"
