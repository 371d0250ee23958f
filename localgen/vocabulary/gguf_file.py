"""A bounded reader of GGUF headers. It never touches the weights.

`gguf.GGUFReader` makes two numpy views for every string, which takes a hundred times as long on a large vocabulary.
"""

import math
import mmap
import os
import stat
import struct
import sys
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from localgen.errors import ModelError

MAX_HEADER_BYTES = 128 << 20
MAX_KEYS = 1 << 16
MAX_TENSORS = 1 << 18
MAX_STRINGS = 1 << 22  # In all arrays together.

_MAGIC = b"GGUF"
_STRING, _ARRAY = 8, 9
_NUMBER_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_unpack_length = struct.Struct("<Q").unpack_from

# Tensor type -> (values in a block, bytes in a block). Importing `gguf` for this table would slow every start.
BLOCK_SIZES = {
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24), 8: (32, 34), 10: (256, 84),
    11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210), 15: (256, 292), 16: (256, 66), 17: (256, 74),
    18: (256, 98), 19: (256, 50), 20: (32, 18), 21: (256, 110), 22: (256, 82), 23: (256, 136), 24: (1, 1),
    25: (1, 2), 26: (1, 4), 27: (1, 8), 28: (1, 8), 29: (256, 56), 30: (1, 2), 34: (256, 54), 35: (256, 66),
    39: (32, 17), 40: (64, 36), 41: (128, 18), 42: (64, 18), 43: (1, 1),
}  # fmt: skip


@dataclass(frozen=True)
class Strings:
    """An array of strings, kept packed: most, such as the BPE merges, are never looked at."""

    length: int
    packed: bytes

    @cached_property
    def unpacked(self) -> Sequence[bytes]:
        packed, end = self.packed, 0
        strings = []
        for _ in range(self.length):
            start = end + 8
            end = start + _unpack_length(packed, end)[0]
            strings.append(packed[start:end])
        return strings


Value: TypeAlias = "bool | int | float | str | Strings | array[int] | array[float]"


class Tensor(NamedTuple):
    name: str
    values: int
    size: int
    end: int  # Counted from the start of the tensor data.
    matrix_type: int | None  # As ggml numbers them. None unless it has two dimensions.


@dataclass(frozen=True, repr=False)
class GgufFile:
    """A file's header. The typed getters give None for an absent key and refuse a value of another type."""

    path: Path
    size: int
    metadata: Mapping[str, Value]
    tensors: Sequence[Tensor]

    @property
    def architecture(self) -> str:
        return self.text("general.architecture") or ""

    @property
    def chat_template(self) -> str | None:
        return self.text("tokenizer.chat_template")

    @property
    def context_length(self) -> int | None:
        return self.integer(f"{self.architecture}.context_length")

    def text(self, key: str) -> str | None:
        value = self.metadata.get(key)
        if value is None or isinstance(value, str):
            return value
        raise self.damaged(f"{key} is not a string")

    def flag(self, key: str) -> bool | None:
        value = self.metadata.get(key)
        if value is None or isinstance(value, bool):
            return value
        raise self.damaged(f"{key} is not a boolean")

    def integer(self, key: str) -> int | None:
        value = self.metadata.get(key)
        if value is None or (isinstance(value, int) and not isinstance(value, bool)):
            return value
        raise self.damaged(f"{key} is not an integer")

    def integers(self, key: str) -> Sequence[int] | None:
        """An array of integers; a lone integer counts as an array of one."""
        value = self.metadata.get(key)
        if value is None:
            return None
        if isinstance(value, int):
            return [value]
        if isinstance(value, array) and value.typecode not in "fd":
            return value  # type: ignore[return-value]
        raise self.damaged(f"{key} is not an array of integers")

    def strings(self, key: str) -> Strings | None:
        value = self.metadata.get(key)
        if value is None or isinstance(value, Strings):
            return value
        raise self.damaged(f"{key} is not an array of strings")

    def damaged(self, reason: str) -> ModelError:
        return _damaged(self.path, reason)


def read_gguf(path: str | os.PathLike[str]) -> GgufFile:
    """Reads the header, and checks that the file is long enough for the tensors that it lists."""
    path = Path(path)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ModelError(f"{path} is {'a folder' if path.is_dir() else 'no ordinary file'}, not a GGUF file")
        with path.open("rb") as file:
            _check_magic(path, file.read(64))
            with mmap.mmap(file.fileno(), min(status.st_size, MAX_HEADER_BYTES), access=mmap.ACCESS_READ) as data:
                return _HeaderParser(path, data, status.st_size).parse()
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _damaged(path: Path, reason: str) -> ModelError:
    return ModelError(f"{path} is damaged: {reason}")


def _check_magic(path: Path, start: bytes) -> None:
    if start.startswith(_MAGIC):
        return
    if not start:
        hint = ": it is empty"
    elif start.startswith(b"version https://git-lfs"):
        hint = ": it is a Git LFS pointer; fetch the real file with `git lfs pull`"
    elif start.lstrip().lower().startswith((b"<!doctype", b"<html")):
        hint = ": it is a web page, saved in place of the model"
    elif start[:4] in (b"lmgg", b"fmgg", b"tjgg"):
        hint = ": it has the older GGML format, which llama.cpp no longer reads"
    elif start[8:10] == b'{"':
        hint = ": it holds safetensors; convert its folder with `localgen models import`"
    else:
        hint = ""
    raise ModelError(f"{path} is not a GGUF file{hint}")


class _HeaderParser:
    """Checks every count and length against the file and the limits before anything is allocated for it."""

    def __init__(self, path: Path, data: mmap.mmap, file_size: int) -> None:
        self.path = path
        self.data = data
        self.file_size = file_size
        self.position = len(_MAGIC)
        self.strings_left = MAX_STRINGS

    def parse(self) -> GgufFile:
        self.check_version()
        tensor_count = self.count("tensors", MAX_TENSORS)
        metadata: dict[str, Value] = {}
        for _ in range(self.count("metadata keys", MAX_KEYS)):
            key = self.string()
            if not key or key in metadata:
                raise _damaged(self.path, f"the metadata key {key[:80]!r} is empty or repeated")
            metadata[key] = self.value()
        file = GgufFile(self.path, self.file_size, metadata, [self.tensor() for _ in range(tensor_count)])
        self.check_length(file)
        return file

    def check_version(self) -> None:
        version = self.integer(4)
        if version and version & 0xFFFF == 0:
            raise ModelError(f"{self.path} is a big-endian GGUF file; localgen reads little-endian ones")
        if version not in (2, 3):
            raise ModelError(f"{self.path} has GGUF version {version}; localgen reads versions 2 and 3")

    def check_length(self, file: GgufFile) -> None:
        alignment = file.integer("general.alignment")
        if alignment is None:
            alignment = 32
        if alignment <= 0 or alignment & (alignment - 1):
            raise _damaged(self.path, f"its alignment, {alignment}, is not a power of two")
        if file.tensors:
            needed = self.position + -self.position % alignment + max(tensor.end for tensor in file.tensors)
            if needed > self.file_size:
                raise ModelError(
                    f"{self.path} is truncated: it has {self.file_size:,} of {needed:,} bytes. Download it again"
                )

    def tensor(self) -> Tensor:
        name = self.string()
        dimensions = self.integer(4)
        if dimensions > 4:
            raise _damaged(self.path, f"the tensor {name[:80]!r} has {dimensions} dimensions")
        values = math.prod(self.integer(8) for _ in range(dimensions))
        kind = self.integer(4)
        # A type newer than the table counts as empty here; llama.cpp checks its length itself.
        block_values, block_bytes = BLOCK_SIZES.get(kind, (1, 0))
        size = values // block_values * block_bytes
        return Tensor(name, values, size, self.integer(8) + size, kind if dimensions == 2 else None)

    def value(self) -> Value:
        kind = self.integer(4)
        if kind == _STRING:
            return self.string()
        if kind != _ARRAY:
            code = "<" + self.number_format(kind)
            number: int | float = struct.unpack(code, self.take(struct.calcsize(code)))[0]
            return number
        kind, length = self.integer(4), self.integer(8)
        if kind == _STRING:
            return self.strings(length)
        numbers = array(self.number_format(kind).replace("?", "B"))
        numbers.frombytes(self.take(length * numbers.itemsize))
        if sys.byteorder == "big":
            numbers.byteswap()
        return numbers

    def number_format(self, kind: int) -> str:
        if kind not in _NUMBER_FORMATS:
            what = "a nested array" if kind == _ARRAY else f"a value of the unknown type {kind}"
            raise _damaged(self.path, f"there is {what} near byte {self.position:,}")
        return _NUMBER_FORMATS[kind]

    def strings(self, length: int) -> Strings:
        self.strings_left -= length
        if self.strings_left < 0:
            raise self.over_limit(f"more than {MAX_STRINGS:,} strings")
        data, end = self.data, self.position
        try:
            for _ in range(length):
                end += 8 + _unpack_length(data, end)[0]
        except (struct.error, OverflowError):
            raise self.past_end(end + 8) from None
        return Strings(length, self.take(end - self.position))

    def string(self) -> str:
        return self.take(self.integer(8)).decode(errors="replace")

    def count(self, what: str, limit: int) -> int:
        count = self.integer(8)
        if count > limit:
            raise self.over_limit(f"{count:,} {what}, and the limit is {limit:,}")
        return count

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def take(self, size: int) -> bytes:
        start, end = self.position, self.position + size
        if end > len(self.data):
            raise self.past_end(end)
        self.position = end
        return self.data[start:end]

    def past_end(self, end: int) -> ModelError:
        if end > self.file_size:
            return ModelError(
                f"{self.path} is truncated or damaged: its metadata runs past the end of the file "
                f"({self.file_size:,} bytes). Download it again"
            )
        return self.over_limit(f"more than {MAX_HEADER_BYTES >> 20} MiB of metadata")

    def over_limit(self, what: str) -> ModelError:
        return ModelError(f"{self.path} is damaged or too large: it declares {what}")
