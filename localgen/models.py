"""List, fetch, import and remove models.

A model is given as a path, a name from `list()`, or a hub reference such as `owner/repo:Q4_K_M`; None is the default
model. `progress` is called on the caller's thread, and setting `cancel` stops the work. Every failure, and a cancel,
is a `ModelError`.
"""

import builtins
import os
import threading
from contextlib import suppress
from pathlib import Path

from localgen.errors import ModelError
from localgen.runtime import quantize
from localgen.store import descriptions, fetching, settings
from localgen.store.cache import Cache
from localgen.store.descriptions import ModelInfo
from localgen.store.discovery import MODELS_FOLDER, LocalModel, stored_model
from localgen.store.lookup import built_in_default, look_up, name_of
from localgen.store.progress import Progress, ProgressCallback, Reporter
from localgen.store.quantizer import QUANTIZATIONS
from localgen.store.references import parse_reference
from localgen.store.settings import PathArgument

__all__ = [
    "QUANTIZATIONS",
    "ModelInfo",
    "Progress",
    "cache_folder",
    "chosen_default",
    "default",
    "import_model",
    "list",
    "path",
    "pull",
    "remove",
    "set_default",
    "show",
]


def list(*, cache_dir: PathArgument | None = None) -> builtins.list[ModelInfo]:
    """The models on this machine, then the rest of the catalogue. Reads each file's header, but not the network."""
    return descriptions.describe_all(_cache(cache_dir))


def show(name: PathArgument | None = None, *, cache_dir: PathArgument | None = None) -> ModelInfo:
    """Describes one model without fetching it."""
    cache = _cache(cache_dir)
    return descriptions.describe(look_up(name, cache), cache)


def path(
    name: PathArgument | None = None,
    *,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    cache_dir: PathArgument | None = None,
    download: bool | None = None,
) -> Path:
    """The file that `localgen.load` would open, fetched if it is absent."""
    return fetching.resolve(
        name, quantize.quantize, progress=progress, cancel=cancel, cache_dir=cache_dir, download=download
    )


def pull(
    name: PathArgument | None = None,
    *,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    cache_dir: PathArgument | None = None,
) -> ModelInfo:
    """Fetches a model, resuming an interrupted download. A stored copy is verified, and replaced if it is damaged."""
    cache = _cache(cache_dir)
    return descriptions.describe(fetching.pull(name, quantize.quantize, cache, progress, cancel), cache)


def import_model(
    source: PathArgument,
    *,
    name: str | None = None,
    quantization: str = "Q8_0",
    overwrite: bool = False,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    cache_dir: PathArgument | None = None,
) -> ModelInfo:
    """Converts a Llama or Granite safetensors folder or hub repository to GGUF, and stores it under `name`."""
    from localgen.store import importing

    source, quantization, cache = os.fspath(source), quantization.upper(), _cache(cache_dir)
    if quantization not in QUANTIZATIONS:
        raise ModelError(f"cannot write the quantization {quantization}; choose from {', '.join(QUANTIZATIONS)}")
    reporter = Reporter(importing.default_name(source, quantization) if name is None else name, progress, cancel)
    receipt = importing.import_model(source, quantization, quantize.quantize, cache, reporter, overwrite=overwrite)
    return descriptions.describe(stored_model(receipt), cache)


def remove(name: PathArgument, *, cache_dir: PathArgument | None = None) -> int:
    """Deletes a model that localgen stored, or its unfinished download, and returns the bytes freed.

    If it was the saved default, the built-in default takes over.
    """
    cache = _cache(cache_dir)
    stored = _stored_name(name, cache)
    freed = cache.remove(stored)
    with suppress(ModelError):
        if (settings.saved_default() or "").lower() == stored.lower():
            settings.save_default(None)
    return freed


def default(*, cache_dir: PathArgument | None = None) -> str:
    """The chosen default, or else the built-in one: granite-4.0-350m, unless only smollm2-360m is on this machine."""
    return chosen_default() or built_in_default(_cache(cache_dir))


def chosen_default() -> str | None:
    """LOCALGEN_MODEL, or else the saved default. None if there is neither."""
    return settings.chosen_default()


def set_default(name: PathArgument | None, *, cache_dir: PathArgument | None = None) -> None:
    """Saves the model to use when none is named. None goes back to the built-in default."""
    model = None if name is None else look_up(name, _cache(cache_dir))
    if isinstance(model, LocalModel) and model.origin == MODELS_FOLDER:
        settings.save_default(str(model.path))  # Its name may hold only in this working directory.
    else:
        settings.save_default(None if model is None else name_of(model))


def cache_folder() -> Path:
    """Where models are stored, unless a call is given `cache_dir`."""
    return settings.cache_folder()


def _cache(folder: PathArgument | None) -> Cache:
    return Cache(settings.cache_folder(folder))


def _stored_name(name: PathArgument, cache: Cache) -> str:
    if isinstance(name, str) and cache.has_files_of(name):
        return name
    model = look_up(os.fspath(name), cache)
    if not isinstance(model, LocalModel):
        if cache.has_files_of(name_of(model)):
            return name_of(model)
        raise ModelError(f"{name_of(model)} is not downloaded")
    receipts = cache.receipts()
    if (reference := parse_reference(os.fspath(name))) and not reference.selector:
        stored = [receipt.name for receipt in receipts if receipt.source.lower() == reference.repository.lower()]
        if len(stored) > 1:  # A guess is good enough for loading, but not for deleting.
            raise ModelError(f"{name} is ambiguous. Name one of these: {', '.join(stored)}")
    for receipt in receipts:
        if os.path.abspath(receipt.files[0].path) == os.path.abspath(model.path):
            return receipt.name
    raise ModelError(f"localgen did not store {model.path} (origin: {model.origin}), and removes only its own files")
