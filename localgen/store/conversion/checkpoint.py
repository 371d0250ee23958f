"""Reads a model folder as transformers saves it."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from localgen.errors import ModelError

SINGLE = "model.safetensors"
INDEX = "model.safetensors.index.json"
PREPROCESSOR = "preprocessor_config.json"
SMALL_FILES = (
    "config.json", "generation_config.json", "tokenizer.json", "tokenizer.model", "tokenizer_config.json",
    "special_tokens_map.json", "added_tokens.json", "chat_template.jinja", "chat_template.json", INDEX,
    PREPROCESSOR,
)  # fmt: skip

_STORED_TYPES: dict[str, np.dtype[Any]] = {"F32": np.dtype("<f4"), "F16": np.dtype("<f2"), "BF16": np.dtype("<u2")}
_BLOCK_VALUES = 1 << 20


class UnsupportedError(Exception):
    """The model is sound, but converting it here would take a guess."""


def read_json(path: Path, *, optional: bool = False) -> dict[str, Any]:
    if optional and not path.exists():
        return {}
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if not isinstance(data, dict):
        raise ModelError(f"{path} does not hold a JSON object")
    return data


def weight_files(folder: Path) -> list[str]:
    if (folder / SINGLE).exists() or not (folder / INDEX).exists():
        return [SINGLE]
    places = read_json(folder / INDEX).get("weight_map")
    if not isinstance(places, dict) or any(not isinstance(n, str) or Path(n).name != n for n in places.values()):
        raise ModelError(f"{folder / INDEX} does not map tensors to files in its own folder")
    return sorted(set(places.values()))


def is_complete(folder: Path) -> bool:
    """The hub cache holds only the files that somebody asked for."""
    try:
        needed = ["config.json", "tokenizer_config.json", *weight_files(folder)]
        if "vision_config" in read_json(folder / "config.json"):
            needed.append(PREPROCESSOR)
    except ModelError:
        return False
    has_tokenizer = (folder / "tokenizer.json").is_file() or (folder / "tokenizer.model").is_file()
    return has_tokenizer and all((folder / name).is_file() for name in needed)


def read_tensors(folder: Path) -> dict[str, LocalTensor]:
    """Where each tensor lies. No weights are read yet."""
    tensors = {}
    for name in weight_files(folder):
        path = folder / name
        if not path.is_file():
            pickled = any(folder.glob("pytorch_model*.bin"))
            advice = "; for PyTorch .bin files use llama.cpp's converter, convert_hf_to_gguf.py" if pickled else ""
            raise ModelError(f"{folder} has no {name}{advice}")
        try:
            for key, tensor in SafetensorsLocal(path).tensors.items():
                _check_extent(tensor, path.stat().st_size)
                tensors[key] = tensor
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ModelError(f"{path} is truncated or damaged: {error}") from error
    return tensors


def _check_extent(tensor: LocalTensor, file_size: int) -> None:
    place = tensor.data_range
    if not 0 < place.offset <= place.offset + place.size <= file_size:
        raise ValueError(f"a tensor ends at byte {place.offset + place.size:,} of {file_size:,}")
    if tensor.dtype in _STORED_TYPES and math.prod(tensor.shape) * _STORED_TYPES[tensor.dtype].itemsize != place.size:
        raise ValueError("a tensor's shape and size disagree")


def check_tensor(name: str, tensor: LocalTensor, shape: tuple[int, ...]) -> None:
    if tensor.shape != shape:
        raise ModelError(f"{name} has the shape {tensor.shape}, and config.json implies {shape}")
    if tensor.dtype not in _STORED_TYPES:
        raise ModelError(f"{name} is stored as {tensor.dtype}; only F32, F16 and BF16 can be imported")


def read_blocks(tensor: LocalTensor, rows_together: int = 1) -> Iterator[NDArray[np.float32]]:
    """The tensor as float32, a few megabytes at a time, in whole groups of rows."""
    rows, row_shape = tensor.shape[0], tensor.shape[1:]
    row_size, stored = math.prod(row_shape), _STORED_TYPES[tensor.dtype]
    step = max(1, _BLOCK_VALUES // (row_size * rows_together)) * rows_together
    with tensor.data_range.filename.open("rb") as file:
        file.seek(tensor.data_range.offset)
        for start in range(0, rows, step):
            block = np.frombuffer(file.read(min(step, rows - start) * row_size * stored.itemsize), stored)
            if tensor.dtype == "BF16":  # The upper half of a float32.
                block = (block.astype(np.uint32) << 16).view(np.float32)
            yield block.astype(np.float32, copy=False).reshape(-1, *row_shape)
