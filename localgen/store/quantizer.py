"""What the store needs of llama.cpp, which lies in a layer above it."""

from collections.abc import Callable
from pathlib import Path

# (F16 file, file to write, quantization, a callback for the bytes written so far)
Quantizer = Callable[[Path, Path, str, Callable[[int], None]], None]

# What a conversion can write: the first three by itself, and the rest through llama.cpp with no importance matrix.
QUANTIZATIONS = (
    "F16", "BF16", "Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0", "Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0", "IQ4_NL",
    "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K",
)  # fmt: skip
