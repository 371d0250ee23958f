"""Tells models apart by their contents. Journals and calibrations store the result, so the method must not change."""

import hashlib
import os
from pathlib import Path

from localgen.errors import ModelError

_SAMPLED_BYTES = 1 << 16
_SAMPLES = 16


def fingerprint(model: Path, adapter: Path | None = None) -> str:
    """From samples across the model's file, which may be gigabytes long, and all of the adapter's."""
    try:
        size = os.path.getsize(model)
        digest = hashlib.sha256(str(size).encode())
        with open(model, "rb") as file:
            for index in range(_SAMPLES):
                file.seek(size * index // _SAMPLES)
                digest.update(file.read(_SAMPLED_BYTES))
        if adapter is not None:
            with open(adapter, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise ModelError(f"cannot read {error.filename}: {error.strerror}") from error
    return digest.hexdigest()
