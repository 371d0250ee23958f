#!/usr/bin/env bash
# Builds the kernel for other platforms on x86-64 Linux, fails on any warning, and tests each build.
#
#   scripts/check_platforms.sh [clang] [arm64] [windows]
#
#   clang    needs clang and libc++-dev. CLANG=clang++-19 picks a version.
#   arm64    needs g++-aarch64-linux-gnu, qemu-user and micromamba, which fetches that platform's Python.
#   windows  needs g++-mingw-w64-x86-64-posix, wine and micromamba.
#
# The last two run each constraint fuzzer RUNS times, by default 20.
# Builds and downloads are kept in build/platforms. ccache is used if it is there.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
work=$PWD/build/platforms
ccache=$(command -v ccache || true)

# Fails at once if a tool is missing.
need() {
    for tool; do command -v "$tool" >/dev/null || { echo "$tool is missing: see the top of $0" >&2; exit 1; }; done
}

# cross_compile OUTPUT COMPILER FLAGS...: without CMake, whose search for Python finds only this machine's.
# One translation unit holds the bindings and one the rest, which is quick. LIBRARIES go to the linker.
cross_compile() {
    local output=$1 home nanobind=$work/tools/nanobind
    shift
    home=$(dirname "$output")
    [ -d "$nanobind" ] || "$python" -m pip install -q --target "$work/tools" nanobind
    printf '#include "%s"\n' localgen/kernel/*/*.cpp >"$home/sources"
    grep /python/ "$home/sources" >"$home/bindings.cpp"
    grep -v /python/ "$home/sources" >"$home/engine.cpp"
    local flags=(-std=c++17 -O1 -DNDEBUG -DPy_LIMITED_API=0x030C0000 -fPIC -fvisibility=hidden -isystem "$nanobind/include")
    $ccache "$@" "${flags[@]}" -fno-strict-aliasing -isystem "$nanobind/ext/robin_map/include" \
        -c "$nanobind/src/nb_combined.cpp" -o "$home/nanobind.o"
    for unit in bindings engine; do
        $ccache "$@" "${flags[@]}" -Wall -Wextra -Werror -I. -Ilocalgen/kernel -c "$home/$unit.cpp" -o "$home/$unit.o"
    done
    # shellcheck disable=SC2086
    "$@" -shared "$home"/{nanobind,bindings,engine}.o ${LIBRARIES:-} -o "$output"
}

# fetch_python CONDA_PLATFORM PIP_PLATFORM: Python 3.12 and localgen's dependencies, but for llama.cpp.
fetch_python() {
    [ -d "$work/$1/python" ] ||
        CONDA_OVERRIDE_GLIBC=2.28 micromamba create -qy -p "$work/$1/python" --platform "$1" -c conda-forge python=3.12
    [ -d "$work/$1/site" ] ||
        "$python" -m pip install -q --no-compile --only-binary :all: --python-version 3.12 --target "$work/$1/site" \
            "${@:2}" pytest numpy jsonschema pydantic regex pyyaml
}

# Runs a module on the kernel in the file $1. It is loaded by its path, since an editable install outranks PYTHONPATH.
WITH_KERNEL='
import importlib.util, os, runpy, sys

kernel, module = sys.argv.pop(1), sys.argv.pop(1)
sys.path[:0] = [os.getcwd(), os.path.join(os.path.dirname(kernel), "site")]
spec = importlib.util.spec_from_file_location("_localgen_kernel", kernel)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
runpy.run_module(module, run_name="__main__")
'

clang() {
    local compiler=${CLANG:-clang++} home=$work/clang
    need "$compiler"
    rm -rf "$home"
    # The definition keeps libc++'s headers from including others, so each file must name what it uses.
    CXX=$compiler CXXFLAGS="-stdlib=libc++ -D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES -Werror" \
        CMAKE_CXX_COMPILER_LAUNCHER=$ccache "$python" -m pip install -q --no-deps --no-compile --target "$home" .
    "$python" -c "$WITH_KERNEL" "$home"/_localgen_kernel*.so pytest -q tests/constraints tests/fuzz tests/decoding/test_sampling.py
}

arm64() {
    local home=$work/linux-aarch64
    need aarch64-linux-gnu-g++ qemu-aarch64 micromamba
    fetch_python linux-aarch64 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64
    cross_compile "$home/kernel.so" aarch64-linux-gnu-g++ -isystem "$home/python/include/python3.12"
    qemu-aarch64 -L /usr/aarch64-linux-gnu "$home/python/bin/python3.12" -I \
        -c "$WITH_KERNEL" "$home/kernel.so" tests.fuzz.constraints --runs "${RUNS:-20}"
}

windows() {
    local home=$work/win-64
    need x86_64-w64-mingw32-g++-posix wine micromamba
    fetch_python win-64 --platform win_amd64
    LIBRARIES="-static -L$home/python/libs -lpython3" \
        cross_compile "$home/kernel.pyd" x86_64-w64-mingw32-g++-posix -isystem "$home/python/include"
    # Extensions written in Rust, which jsonschema uses, call a function that Wine 8 lacks.
    x86_64-w64-mingw32-g++-posix -shared -x c - -o "$home/python/bcryptprimitives.dll" <<<'#include <windows.h>
        #include <ntsecapi.h>
        BOOL ProcessPrng(BYTE *bytes, SIZE_T size) { return RtlGenRandom(bytes, size); }'
    # Wine's own C library lacks functions that NumPy calls, and Python there cannot start with some kinds of stream.
    WINEPREFIX=$home/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,wbemprox,winedbg.exe=" \
        wine "$home/python/python.exe" -I -c "$WITH_KERNEL" "Z:$home/kernel.pyd" tests.fuzz.constraints --runs "${RUNS:-20}" \
        </dev/null 2>&1 | cat
}

[ $# -gt 0 ] || set -- clang arm64 windows
for platform; do
    case $platform in
    clang | arm64 | windows) "$platform" ;;
    *) echo "no such platform: $platform" >&2 && exit 2 ;;
    esac
    echo "passed: $platform"
done
