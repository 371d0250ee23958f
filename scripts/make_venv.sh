#!/bin/sh
# For the Makefile: makes the virtual environment $1 and installs llama-cpp-python there.
# Whatever the build needs is checked first, since compiling takes minutes. PYTHON names the Python to use.
set -eu
venv=$1
root=$(cd "$(dirname "$0")/.." && pwd)
lean="lean-llama.cmake"  # Its copy in an environment also marks that as one made here.

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Prints why this Python will not do, or nothing.
fault_of() {
    "$1" -c '
import os, sys, sysconfig
version = "%d.%d" % sys.version_info[:2]
if sys.version_info < (3, 11):
    print("is Python " + version)
elif not os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")):
    print("lacks its headers (python%s-dev on Debian, python%s-devel on Fedora)" % (version, version))
else:
    try:
        import ensurepip, venv
    except ImportError:
        print("lacks the venv module (python%s-venv on Debian)" % version)
' 2>/dev/null || echo "does not run"
}

find_python() {
    if [ -n "${PYTHON:-}" ]; then set -- "$PYTHON"; else set -- python3 $(seq -f python3.%g 20 -1 11) python; fi
    faults=
    for candidate; do
        [ "$candidate" = "${PYTHON:-}" ] || command -v "$candidate" >/dev/null || continue
        fault=$(fault_of "$candidate")
        [ -n "$fault" ] || { echo "$candidate"; return; }
        faults="$faults
  $candidate $fault"
    done
    fail "localgen needs Python 3.11 or later, and found none that will do.$faults" \
        "Install one (brew install python, or apt install python3-dev python3-venv), or name it: make PYTHON=/path/to/python"
}

# shellcheck disable=SC2086  # CXX may hold arguments, as in "ccache g++".
echo '#include <variant>
std::variant<int> probe;' | ${CXX:-c++} -std=c++17 -fsyntax-only -x c++ - 2>/dev/null ||
    fail "localgen needs a C++17 compiler, and ${CXX:-c++} is missing or does not work." \
        "Install one: xcode-select --install on a Mac, apt install build-essential on Debian."

fault=$(fault_of "$venv/bin/python")
if [ -n "$fault" ] || ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    if [ ! -e "$venv/$lean" ] && [ -n "$(ls -A "$venv" 2>/dev/null)" ]; then
        fail "$venv is in the way: bin/python ${fault:-has no pip}. Move it, or name another folder: make VENV=other"
    fi
    python=$(find_python)
    echo "Making $venv with $("$python" --version)."
    rm -rf "$venv"
    trap 'rm -rf "$venv"' EXIT
    trap 'exit 1' HUP INT TERM
    "$python" -m venv "$venv"
fi

# The flags leave out the parts of llama.cpp that Python never loads, and its use of ffmpeg.
cp "$root/scripts/$lean" "$venv/"
flags="-DMTMD_VIDEO=OFF ${CMAKE_ARGS:-}"
# pip reuses a build whatever its flags were, so each set of them gets a cache of its own.
if cache=$("$venv/bin/python" -m pip cache dir 2>/dev/null); then
    PIP_CACHE_DIR="$cache/llama-$(echo "$flags" | cksum | cut -d ' ' -f 1)"
    export PIP_CACHE_DIR
fi
set -- "$(sed -n 's/.*"\(llama-cpp-python[^"]*\)".*/\1/p' "$root/pyproject.toml")"
if "$venv/bin/python" -c 'import llama_cpp' 2>/dev/null && ! "$venv/bin/python" -c 'import llama_cpp.mtmd_cpp' 2>/dev/null; then
    set -- --force-reinstall --no-deps "$@"  # It was built without mtmd, which reads pictures.
fi
echo "Installing llama-cpp-python. If it has to be compiled, that takes minutes."
CMAKE_ARGS="\"-DCMAKE_PROJECT_llama.cpp_INCLUDE=$(cd "$venv" && pwd)/$lean\" $flags" "$venv/bin/python" -m pip install "$@"
trap - EXIT
