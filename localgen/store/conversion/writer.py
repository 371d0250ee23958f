"""Writes a GGUF file one tensor at a time."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType as TensorType
from numpy.typing import NDArray

from localgen.errors import ModelError
from localgen.store.progress import Reporter

QUANTIZATIONS = {name: gguf.LlamaFileType[f"MOSTLY_{name}"] for name in ("F16", "BF16", "Q8_0")}

Metadata = dict[str, bool | int | float | str | list[str] | list[int] | list[float]]


class PlannedTensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    blocks: Callable[[], Iterable[NDArray[np.float32]]]
    is_exact: bool = False
    """It stays in 32 bits, as vectors do."""


def data_size(tensors: Sequence[PlannedTensor], quantization: str) -> int:
    return sum(_layout(tensor, quantization)[1] for tensor in tensors)


def write(
    path: Path,
    architecture: str,
    metadata: Metadata,
    tensors: Sequence[PlannedTensor],
    quantization: str,
    reporter: Reporter,
) -> None:
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_file_type(QUANTIZATIONS[quantization])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for key, value in metadata.items():
        if type(value) is int:
            writer.add_uint32(key, value)
        else:
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for tensor in tensors:
        kind, size = _layout(tensor, quantization)
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), size, kind)
    done, total = 0, data_size(tensors, quantization)
    reporter.report("convert", done, total)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
    finally:
        writer.close()
    # Appended here, since the writer would need each tensor whole in memory, and hides why a write failed.
    with path.open("ab") as file:
        writer.write_padding(file, file.tell())
        for tensor in tensors:
            kind, _ = _layout(tensor, quantization)
            for block in tensor.blocks():
                done += file.write(_encode(block, kind, tensor.name))
                reporter.report("convert", done, total)
            writer.write_padding(file, file.tell())


def _layout(tensor: PlannedTensor, quantization: str) -> tuple[TensorType, int]:
    """The type to store a tensor in, and its bytes."""
    kind = TensorType[quantization]
    if len(tensor.shape) == 1 or tensor.is_exact:
        kind = TensorType.F32
    elif tensor.shape[-1] % gguf.GGML_QUANT_SIZES[kind][0]:
        kind = TensorType.F16
    block_values, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    return kind, math.prod(tensor.shape) // block_values * block_bytes


def _encode(block: NDArray[np.float32], kind: TensorType, name: str) -> bytes:
    largest = np.finfo(np.float32 if kind in (TensorType.F32, TensorType.BF16) else np.float16).max
    if not np.abs(block).max() <= largest:
        raise ModelError(f"the tensor {name} has values that are not finite, or too large for {kind.name}")
    return gguf.quants.quantize(block, kind).tobytes()
