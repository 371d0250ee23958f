"""Finds GGUF files that are already on this machine, to be used where they lie."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from localgen.resources import bundled_folder
from localgen.store.cache import Cache, Receipt
from localgen.store.references import is_model_file, model_stem, shortest_reference

MODELS_FOLDER = "models folder"
_OLLAMA_SERVICE_FOLDERS = ("/usr/share/ollama/.ollama/models", "/var/lib/ollama/models")
_MAX_DEPTH = 4


class LocalModel(NamedTuple):
    name: str
    path: Path
    origin: str
    aliases: tuple[str, ...] = ()
    repository: str | None = None
    hub_file: str | None = None
    receipt: Receipt | None = None


def stored_model(receipt: Receipt) -> LocalModel:
    repository = receipt.source if receipt.hub_file else None
    return LocalModel(receipt.name, receipt.files[0].path, "localgen", (), repository, receipt.hub_file, receipt)


def local_models(cache: Cache) -> list[LocalModel]:
    """In order of precedence, each file once. A model whose name is taken goes by its path."""
    stored = [stored_model(receipt) for receipt in cache.receipts() if receipt.present]
    models: dict[str, LocalModel] = {}
    paths = set()
    for model in [*stored, *_in_models_folders(), *_in_hub_cache(), *_in_ollama(), *_in_lm_studio()]:
        if model.name.lower() in models:
            if os.path.realpath(model.path) in paths:
                continue
            model = model._replace(name=str(model.path))
        models[model.name.lower()] = model
        paths.add(os.path.realpath(model.path))
    return list(models.values())


def hub_snapshots(repository: str) -> list[Path]:
    """The repository's revisions in huggingface_hub's cache, the current one first."""
    return _snapshots(_hub_cache_folder() / f"models--{repository.replace('/', '--')}")


def model_files(folder: Path) -> list[str]:
    """Relative paths. The depth is bounded because links are followed."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        relative = Path(parent).relative_to(folder)
        folders[:] = [name for name in folders if name[0] != "." and len(relative.parts) < _MAX_DEPTH]
        found += [(relative / name).as_posix() for name in names if is_model_file(name)]
    return sorted(file for file in found if os.path.isfile(folder / file))


def _in_models_folders() -> Iterator[LocalModel]:
    folders = [bundled_folder("models")]
    if os.path.isdir("models"):
        folders.append(Path("models").absolute())
    for folder in folders:
        for file in model_files(folder):
            yield LocalModel(model_stem(file), folder / file, MODELS_FOLDER, (Path(file).name,))


def _hub_cache_folder() -> Path:
    """By huggingface_hub's rules, without the cost of importing it."""
    variable = os.environ.get
    home = variable("HF_HOME") or os.path.join(variable("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    folder = variable("HF_HUB_CACHE") or variable("HUGGINGFACE_HUB_CACHE") or os.path.join(home, "hub")
    return Path(os.path.expandvars(os.path.expanduser(folder)))


def _snapshots(repository_folder: Path) -> list[Path]:
    try:
        current = (repository_folder / "refs" / "main").read_text(errors="replace").strip()
    except OSError:
        current = None
    return sorted(_glob(repository_folder, "snapshots/*"), key=lambda folder: folder.name != current)


def _in_hub_cache() -> Iterator[LocalModel]:
    for folder in _glob(_hub_cache_folder(), "models--*--*"):
        repository = folder.name.removeprefix("models--").replace("--", "/", 1)
        yield from _in_repository(repository, _snapshots(folder), "Hugging Face cache")


def _in_repository(repository: str, folders: Iterable[Path], origin: str) -> Iterator[LocalModel]:
    paths: dict[str, Path] = {}
    for folder in folders:
        for file in model_files(folder):
            paths.setdefault(file, folder / file)
    for file, path in paths.items():
        name = str(shortest_reference(repository, file, paths))
        yield LocalModel(name, path, origin, (model_stem(file), path.name), repository, file)


def _in_ollama() -> Iterator[LocalModel]:
    chosen = os.environ.get("OLLAMA_MODELS")
    for folder in [chosen] if chosen else ["~/.ollama/models", *_OLLAMA_SERVICE_FOLDERS]:
        root = Path(os.path.expanduser(folder))
        for manifest in _glob(root, "manifests/*/*/*/*"):
            host, owner, model, tag = manifest.parts[-4:]
            name = f"{host}/{owner}/{model}".removeprefix("registry.ollama.ai/").removeprefix("library/")
            if blob := _ollama_weights(root, manifest):
                short = name.removeprefix("hf.co/").removeprefix("huggingface.co/")
                yield LocalModel(f"{name}:{tag}", blob, "Ollama", (short if tag == "latest" else f"{short}:{tag}",))


def _ollama_weights(root: Path, manifest: Path) -> Path | None:
    layers = _read_json(manifest).get("layers")
    for layer in layers if isinstance(layers, list) else ():
        if isinstance(layer, dict) and layer.get("mediaType") == "application/vnd.ollama.image.model":
            blob = root / "blobs" / Path(str(layer.get("digest")).replace(":", "-")).name
            return blob if os.path.isfile(blob) else None
    return None


def _in_lm_studio() -> Iterator[LocalModel]:
    homes = ["~/.lmstudio", "~/.cache/lm-studio"]
    with suppress(OSError, ValueError):
        if pointer := Path(os.path.expanduser("~/.lmstudio-home-pointer")).read_text(encoding="utf-8-sig").strip():
            homes.insert(0, pointer)
    for home in (Path(os.path.expanduser(folder)) for folder in homes):
        moved = _read_json(home / "settings.json").get("downloadsFolder")
        for root in [home / "models", *([Path(moved)] if moved and isinstance(moved, str) else [])]:
            for folder in _glob(root, "*/*"):
                yield from _in_repository(f"{folder.parent.name}/{folder.name}", [folder], "LM Studio")


# Other programs' folders may be unreadable or half written, which is no fault of the model being asked for.


def _glob(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except (OSError, ValueError):
        return []


def _read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}
