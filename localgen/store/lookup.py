"""Works out what a model's name means, without the network."""

import os
import re
from contextlib import suppress
from pathlib import Path

from rich.filesize import decimal

from localgen.errors import ModelError
from localgen.store import memory, settings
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
    """The best of the catalogue's defaults that needs no download, or else the best that the memory allows."""
    names = catalogue().defaults
    for name in names:
        with suppress(ModelError):
            if isinstance(_look_up(name, cache, only_path=False), LocalModel):
                return name
    fitting = _fitting_defaults()
    return next(filter(_convertible, fitting), fitting[0]).name


def news_of_better_default(cache: Cache) -> tuple[str, ...]:
    """Once, for someone who has chosen no model and keeps a lesser one only because it is on disk."""
    names, mark = catalogue().defaults, cache.root / f"told-of-{catalogue().defaults[0]}"
    if settings.chosen_default() or os.path.exists(mark) or (used := built_in_default(cache)) == names[0]:
        return ()
    if (best := _fitting_defaults()[0]).name != names[0]:
        return ()
    try:
        cache.root.mkdir(parents=True, exist_ok=True)
        mark.touch(exist_ok=False)
    except OSError:
        return ()  # It could not be said just once.
    return (
        f"{best.name} is right far more often than {used}, which stays your default. "
        f"`localgen models pull {best.name}` fetches it ({decimal(best.size)}) and makes it the default",
    )


def _fitting_defaults() -> list[CatalogueEntry]:
    """By all the memory, not what is free, so that the answer is the same from one day to the next."""
    entries = [catalogue().entries[name] for name in catalogue().defaults]
    return [entry for entry in entries if entry.memory <= memory.total_memory()]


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
