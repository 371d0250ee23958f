"""What the store needs of llama.cpp, which lies in a layer above it."""

from collections.abc import Callable
from pathlib import Path

# (F16 file, file to write, quantization, a callback for the bytes written so far)
Quantizer = Callable[[Path, Path, str, Callable[[int], None]], None]
