"""Files that hold what a model has read of a prompt's start, so that another process need not read it again.

Any of them may be deleted or damaged at any time, and a full disk only means that nothing is kept.
"""

import contextlib
import hashlib
import logging
import os
import struct
import tempfile
import zlib
from pathlib import Path

from localgen.private_files import remove_expired
from localgen.store.moving import move_into_place

MOST_BYTES = 1 << 30
_FORMAT = b"localgen prompt 1"
_CHECKSUM = struct.Struct("<I")
_SUFFIX = ".prompt"
_LOG = logging.getLogger("localgen")


def remove_old_prompts(folder: Path) -> None:
    for name in ("[0-9a-f]" * 64, "tmp" + "?" * 8):  # Ours alone, whatever else the folder holds.
        remove_expired(folder, name + _SUFFIX)


class PromptCache:
    def __init__(self, folder: Path, reader: str) -> None:
        """`reader` names all that a state depends on beside its tokens: the model, the build and their settings."""
        self._folder, self._reader = folder, reader
        remove_old_prompts(folder)

    def get(self, tokens: bytes) -> memoryview | None:
        path, head = self._path(tokens), self._head(tokens)
        try:
            content = memoryview(path.read_bytes())
            os.utime(path)
        except OSError:
            return None
        state, checksum = content[len(head) : -_CHECKSUM.size], content[-_CHECKSUM.size :]
        return state if content[: len(head)] == head and checksum == _CHECKSUM.pack(zlib.crc32(state)) else None

    def put(self, tokens: bytes, state: memoryview) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            remove_old_prompts(self._folder)
            self._shrink_to(MOST_BYTES - len(state))
            self._write(tokens, state)
        except OSError as error:
            _LOG.debug("the prompt cache in %s was not written: %s", self._folder, error)

    def _write(self, tokens: bytes, state: memoryview) -> None:
        descriptor, temporary = tempfile.mkstemp(_SUFFIX, dir=self._folder)  # Only its owner can read it.
        try:
            with open(descriptor, "wb") as file:
                file.writelines([self._head(tokens), state, _CHECKSUM.pack(zlib.crc32(state))])
            move_into_place(Path(temporary), self._path(tokens))
        finally:
            Path(temporary).unlink(missing_ok=True)

    def _shrink_to(self, room: int) -> None:
        """Keeps the files that were used last. What a killed process left half written goes the same way."""
        files = []
        for path in self._folder.glob(f"*{_SUFFIX}"):
            with contextlib.suppress(OSError):
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        for _, size, path in sorted(files, reverse=True):
            room -= size
            if room < 0:
                with contextlib.suppress(OSError):
                    path.unlink()

    def _head(self, tokens: bytes) -> bytes:
        return _FORMAT + hashlib.sha256(os.fsencode(self._reader) + b"\0" + tokens).digest()

    def _path(self, tokens: bytes) -> Path:
        return self._folder / (self._head(tokens).removeprefix(_FORMAT).hex() + _SUFFIX)
