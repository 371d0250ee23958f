"""Works out what a model's name means, without the network."""

import os
import re
from contextlib import suppress
from pathlib import Path

from localgen.errors import ModelError
from localgen.store import settings
from localgen.store.cache import Cache
from localgen.store.catalogue import CatalogueEntry, catalogue
from localgen.store.discovery import LocalModel, hub_snapshots, local_models, model_files, stored_model
from localgen.store.references import HubReference, choose_file, parse_reference, shard_paths

Meaning = LocalModel | CatalogueEntry | HubReference


def look_up(name: settings.PathArgument | None, cache: Cache) -> Meaning:
    """A model on disk, or else what there is to fetch. None means the default model."""
    if name is not None:
        if not isinstance(name, str | os.PathLike):
            raise ModelError(f"a model is given by name or path, not as {type(name).__name__}")
        return _look_up(os.fspath(name), cache, only_path=not isinstance(name, str))
    if (default := settings.chosen_default()) is None:
        return _look_up(built_in_default(cache), cache, only_path=False)
    try:
        return _look_up(default, cache, only_path=False)
    except ModelError as error:
        setting = "LOCALGEN_MODEL" if os.environ.get("LOCALGEN_MODEL") else "`localgen models default`"
        raise ModelError(f"the default model, set by {setting}, cannot be used: {error}") from error


def built_in_default(cache: Cache) -> str:
    """The best of the catalogue's defaults that needs no download, or else the best."""
    names = catalogue().defaults
    for name in names:
        with suppress(ModelError):
            if isinstance(_look_up(name, cache, only_path=False), LocalModel):
                return name
    return next((name for name in names if _convertible(catalogue().entries[name])), names[0])


def _convertible(entry: CatalogueEntry) -> bool:
    if not entry.safetensors or not hub_snapshots(entry.safetensors):
        return False
    from localgen.store.importing import cached_checkpoint  # Slow to import.

    return cached_checkpoint(entry.safetensors) is not None


def _look_up(name: str, cache: Cache, *, only_path: bool) -> Meaning:
    path = Path(os.path.expanduser(name))
    if os.path.isfile(path):
        return _at_path(path)
    models: list[LocalModel] = []
    if not only_path:
        if (receipt := cache.receipt(name)) and receipt.present:
            return stored_model(receipt)
        models = local_models(cache)
        if model := _named(name, models):
            return model
        if entry := catalogue().entries.get(name.lower()):
            return copy_of(entry, models) or entry
        if receipt and not receipt.hub_file:
            raise ModelError(f"the file of {name} has been deleted; import it again from {receipt.source}")
        if entry := catalogue().in_other_format(name):
            if entry.name != name.lower():
                return _look_up(entry.name, cache, only_path=False)
            return copy_of(entry, models) or entry
    if name and os.path.isdir(path):
        return _in_folder(path)
    if not only_path and (reference := parse_reference(name)):
        return _copy_of_reference(reference, models) or _named(str(reference), models) or reference
    raise _unknown(name, models, only_path)


def name_of(meaning: Meaning) -> str:
    return str(meaning) if isinstance(meaning, HubReference) else meaning.name


def copy_of(entry: CatalogueEntry, models: list[LocalModel]) -> LocalModel | None:
    """The catalogue's model, if it is on disk under its hub reference."""
    model = _copy_of_reference(entry.reference, models) if entry.reference else None
    return model and model._replace(name=entry.name)


def _at_path(path: Path) -> LocalModel:
    path = shard_paths(path.absolute())[0]
    return LocalModel(str(path), path, "path")


def _in_folder(folder: Path) -> LocalModel:
    files = model_files(folder)
    if len(files) == 1:
        return _at_path(folder / files[0])
    if files:
        raise ModelError(f"{folder} holds several models. Name one of them: {', '.join(files[:12])}")
    if any(folder.glob("*.safetensors")):
        raise ModelError(f"{folder} holds safetensors; convert them with `localgen models import {folder}`")
    raise ModelError(f"{folder} is a folder with no GGUF model in it")


def _named(name: str, models: list[LocalModel]) -> LocalModel | None:
    name = name.lower()
    matches = [model for model in models if model.name.lower() == name]
    matches = matches or [model for model in models if name in map(str.lower, model.aliases)]
    if len(matches) > 1:
        raise ModelError(f"{name} is ambiguous. Name one of these: {', '.join(model.name for model in matches)}")
    return matches[0] if matches else None


def _copy_of_reference(reference: HubReference, models: list[LocalModel]) -> LocalModel | None:
    by_file: dict[str, LocalModel] = {}
    for model in models:
        from_there = (model.repository or "").lower() == reference.repository.lower()
        if from_there and model.hub_file and all(map(os.path.isfile, shard_paths(model.path))):
            by_file.setdefault(model.hub_file, model)
    file = choose_file(reference, by_file)
    return by_file[file] if file else None


def _unknown(name: str, models: list[LocalModel], only_path: bool) -> ModelError:
    from difflib import get_close_matches

    path = Path(os.path.expanduser(name))
    if only_path or re.search(r"^[/.~]|^[a-z]:/|\\|\.gguf$", name.lower()):
        problem, advice = f"there is no file {name}", ""
        known = [str(file) for file in path.parent.glob("*.gguf")] if os.path.isdir(path.parent) else []
    else:
        problem = f"there is no model named {name!r}"
        advice = ". `localgen models list` shows the names; a GGUF path or owner/repo:QUANTIZATION works too"
        known = [*catalogue().entries, *(model.name for model in models)]
    spelled = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), spelled, n=1) or [other for other in spelled if name.lower() in other]
    return ModelError(f"{problem}. Did you mean {spelled[close[0]]}?" if name and close else problem + advice)
