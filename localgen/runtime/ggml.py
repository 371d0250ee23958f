"""The backends and devices of ggml, the library under llama.cpp. llama-cpp-python binds none of these functions."""

import ctypes
import os
import sys
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

from llama_cpp import llama_cpp as bindings

from localgen.errors import ModelError

FOLDER = Path(bindings._base_path)
"""Where llama.cpp's libraries lie. LLAMA_CPP_LIB_PATH moves it."""

_CPU, _DEDICATED_GPU, _INTEGRATED_GPU, _ACCELERATOR = range(4)


class Gpu(NamedTuple):
    backend: str
    """Such as "Metal" or "CUDA"."""
    description: str
    free: int
    """Bytes. Like `total`, 0 where the backend cannot tell."""
    total: int
    shares_memory: bool
    """Its memory is the CPU's."""


class _Properties(ctypes.Structure):
    """`ggml_backend_dev_props`, with room to spare for its last member."""

    _fields_ = (
        ("name", c_char_p),
        ("description", c_char_p),
        ("memory", c_size_t * 2),
        ("type", c_int),
        ("device_id", c_char_p),
        ("capabilities", ctypes.c_bool * 64),
    )


def load_backends() -> None:
    """Where the backends are separate libraries, loads the best of each kind that this machine can run.

    Left to itself, llama.cpp looks for them beside the executable and in the working directory.
    """
    if not _devices(_CPU):
        function("ggml_backend_load_all_from_path", None, c_char_p)(os.fsencode(FOLDER))
    if not _devices(_CPU):
        raise ModelError(f"{FOLDER} has no ggml-cpu library that this processor can run; reinstall llama-cpp-python")


def gpus() -> list[Gpu]:
    """Those that llama.cpp would use: each once, though two backends see it, and integrated ones as a last resort."""
    dedicated: dict[bytes | int, int] = {}
    for device in _devices(_DEDICATED_GPU):
        dedicated.setdefault(_device_id(device) or device, device)
    found = list(map(_describe, dedicated.values() or _devices(_INTEGRATED_GPU)))
    return found if dedicated else [gpu for gpu in found if gpu.backend == found[0].backend]


def has_accelerator() -> bool:
    """Such as a BLAS library, which llama.cpp uses beside the CPU's own code."""
    return bool(_devices(_ACCELERATOR))


def processor() -> str:
    return _describe(_devices(_CPU)[0]).description


def commit() -> str:
    """Of llama.cpp's source."""
    return str(function("ggml_commit", c_char_p)().decode())


def _describe(device: int) -> Gpu:
    registry = function("ggml_backend_dev_backend_reg", c_void_p, c_void_p)(device)
    backend = function("ggml_backend_reg_name", c_char_p, c_void_p)(registry).decode()
    description = function("ggml_backend_dev_description", c_char_p, c_void_p)(device).decode(errors="replace")
    free, total = c_size_t(), c_size_t()
    function("ggml_backend_dev_memory", None, c_void_p, POINTER(c_size_t), POINTER(c_size_t))(device, free, total)
    shares_memory = backend == "MTL" or _kind(device) == _INTEGRATED_GPU
    return Gpu("Metal" if backend == "MTL" else backend, description, free.value, total.value, shares_memory)


def _device_id(device: int) -> bytes | None:
    """Its address on the bus, where the backend knows that."""
    properties = _Properties()
    function("ggml_backend_dev_get_props", None, c_void_p, POINTER(_Properties))(device, properties)
    found: bytes | None = properties.device_id
    return found


def _devices(kind: int) -> list[int]:
    count = function("ggml_backend_dev_count", c_size_t)()
    devices = map(function("ggml_backend_dev_get", c_void_p, c_size_t), range(count))
    return [device for device in devices if _kind(device) == kind]


def _kind(device: int) -> int:
    return int(function("ggml_backend_dev_type", c_int, c_void_p)(device))


def function(name: str, result: Any, *arguments: Any) -> Any:
    library = next(library for library in _libraries() if hasattr(library, name))
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


def _libraries() -> list[ctypes.CDLL]:
    if sys.platform == "win32":  # A DLL gives only its own symbols, and ggml's are divided between two.
        return [ctypes.CDLL(str(path)) for name in ("ggml", "ggml-base") for path in FOLDER.glob(f"*{name}.dll")]
    # Through libllama, to reach the copy that it uses. A wheel's libggml.so is a second one, with backends of its own.
    return [bindings._lib]
