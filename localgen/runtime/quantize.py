"""Quantizes a GGUF file with llama.cpp.

It runs in a child process, because llama.cpp offers no way to stop it, and aborts on some tensor shapes.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from localgen.errors import ModelError


def quantize(source: Path, target: Path, quantization: str, report: Callable[[int], None]) -> None:
    """`report` is given the bytes written so far, and stops the work by raising."""
    if getattr(sys, "frozen", False) or not sys.executable:
        raise ModelError(f"a frozen application cannot quantize to {quantization}; import as Q8_0, F16 or BF16")
    command = [sys.executable, "-P", "-m", __name__, str(source), str(target), quantization]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), *sys.path])),
    }
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as child,
    ):
        try:
            while child.returncode is None:
                report(target.stat().st_size if target.exists() else 0)
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.1)
        finally:
            child.kill()
        if child.returncode:
            log.seek(0)
            last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise ModelError(f"llama.cpp could not quantize to {quantization}: {last_line}")


def _quantize_here(source: str, target: str, quantization: str) -> int:
    import ctypes

    import llama_cpp

    from localgen.runtime import ggml

    ggml.load_backends()
    llama_cpp.llama_backend_init()
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quantization}")
    return int(llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(params)))


if __name__ == "__main__":
    sys.exit(_quantize_here(*sys.argv[1:]))
