"""Starts llama.cpp, and chooses how many threads it gets."""

import ctypes
import math
import os
import re
import sys
import threading
from pathlib import Path

import llama_cpp

from localgen.errors import ModelError
from localgen.kernel import MIRRORED_LAYOUTS
from localgen.runtime import ggml
from localgen.runtime.log import logged_errors

_MOST_DEFAULT_THREADS = 8  # Decoding is bound by memory bandwidth, and a host application needs cores too.

_start_lock = threading.Lock()
_started = False


def start() -> None:
    global _started
    with _start_lock, logged_errors():
        if not _started:
            check_layouts()
            ggml.load_backends()
            llama_cpp.llama_backend_init()
            _started = True


def check_layouts() -> None:
    """The kernel has its own copies of some of llama.h's structs. A difference would corrupt memory."""
    for name, (size, offsets) in MIRRORED_LAYOUTS.items():
        struct = getattr(llama_cpp, name)
        # The table of a sampler's methods is only read, and the kernel's has room to spare.
        fits = ctypes.sizeof(struct) <= size if name == "llama_sampler_i" else ctypes.sizeof(struct) == size
        if not fits or offsets != [getattr(struct, field[0]).offset for field in struct._fields_[: len(offsets)]]:
            raise ModelError(
                f"llama-cpp-python {llama_cpp.__version__} has a different {name} than localgen was built for; "
                "reinstall localgen, which brings the right version"
            )


def build() -> str:
    return " ".join([llama_cpp.__version__, ggml.commit(), *cpu_features()])


def cpu_features() -> list[str]:
    """Those that the loaded CPU backend was built to use."""
    listed = llama_cpp.llama_print_system_info().decode().partition("CPU : ")[2].partition(" : ")[0]
    return re.findall(r"(\w+) = ", listed)


def default_threads() -> int:
    """The fast physical cores that this process may use. llama.cpp's threads spin, so one too many is costly."""
    import psutil

    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    physical = _performance_cores() or psutil.cpu_count(logical=False) or usable
    return min(usable, _container_quota() or usable, max(physical, 2), _MOST_DEFAULT_THREADS)


def _performance_cores() -> int:
    count = ctypes.c_int32()
    if sys.platform == "darwin":
        size = ctypes.c_size_t(ctypes.sizeof(count))
        sysctl = ctypes.CDLL(None).sysctlbyname
        sysctl(b"hw.perflevel0.physicalcpu", ctypes.byref(count), ctypes.byref(size), None, ctypes.c_size_t(0))
    return count.value


def _container_quota() -> int:
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):
        return 0
