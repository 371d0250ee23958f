"""Describes models for people who are choosing one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from localgen.errors import ModelError
from localgen.store.cache import Cache
from localgen.store.catalogue import CatalogueEntry, catalogue
from localgen.store.discovery import LocalModel, local_models
from localgen.store.fetching import damaged
from localgen.store.lookup import Meaning, copy_of, look_up
from localgen.store.preflight import check_shards, memory_warnings, read_shards, template_warnings
from localgen.store.projectors import find_projector
from localgen.store.references import HubReference, quantization_of, shard_paths
from localgen.vocabulary import GgufFile


@dataclass(frozen=True)
class ModelInfo:
    """A model on disk, or one that can be fetched. What is not known is None."""

    name: str
    """What to pass to `localgen.load`."""
    origin: str
    """"localgen", "models folder", "Hugging Face cache", "Ollama", "LM Studio" or "path"; "catalogue" or "hub" for a
    model that is not downloaded."""
    path: Path | None = None
    size: int | None = None
    """Bytes, of all shards and a stored projector; approximate until it is downloaded."""
    quantization: str | None = None
    context: int | None = None
    """The longest context that the model was trained for."""
    architecture: str | None = None
    parameters: int | None = None
    licence: str | None = None
    description: str | None = None
    downloaded: bool = False
    default: bool = False
    removable: bool = False
    problem: str | None = None
    """Why the model cannot be loaded."""
    warnings: tuple[str, ...] = ()


def describe_all(cache: Cache) -> list[ModelInfo]:
    """The models on disk, then the rest of the catalogue."""
    models = local_models(cache)
    absent = []
    for entry in catalogue().entries.values():
        if all(model.name.lower() != entry.name for model in models):
            if copy := copy_of(entry, models):
                models = [copy if model.path == copy.path else model for model in models]
            else:
                absent.append(entry)
    default = _default(cache)
    meanings: list[Meaning] = [*models, *absent]
    return [_describe(meaning, default) for meaning in meanings]


def describe(meaning: Meaning, cache: Cache) -> ModelInfo:
    return _describe(meaning, _default(cache))


def _default(cache: Cache) -> Meaning | None:
    with suppress(ModelError):  # A list is just what someone needs whose default is gone.
        return look_up(None, cache)
    return None


def _describe(meaning: Meaning, default: Meaning | None) -> ModelInfo:
    if isinstance(meaning, HubReference):
        quantization = quantization_of(meaning.selector or "")
        return ModelInfo(str(meaning), "hub", quantization=quantization, default=meaning == default)
    if isinstance(meaning, CatalogueEntry):
        return ModelInfo(
            meaning.name,
            "catalogue",
            size=meaning.size,
            quantization=meaning.quantization,
            licence=meaning.licence,
            description=meaning.description,
            default=meaning == default,
            warnings=memory_warnings(meaning.name, meaning.size),
        )
    return replace(_describe_local(meaning), default=isinstance(default, LocalModel) and default.path == meaning.path)


def _describe_local(model: LocalModel) -> ModelInfo:
    info = ModelInfo(model.name, model.origin, model.path, downloaded=True, removable=model.receipt is not None)
    if entry := catalogue().entries.get(model.name):
        info = replace(info, licence=entry.licence, description=entry.description)
    with suppress(OSError):
        paths = [file.path for file in model.receipt.files] if model.receipt else shard_paths(model.path)
        info = replace(info, size=sum(path.stat().st_size for path in paths))
    try:
        if model.receipt and not model.receipt.sizes_match():
            raise damaged(model.receipt)
        shards = read_shards(model.path)
        file = shards[0]
        info = replace(
            info,
            quantization=_quantization(file),
            context=file.context_length,
            architecture=file.architecture or None,
            licence=info.licence or file.text("general.license"),
            description=info.description or file.text("general.name"),
        )
        checked = check_shards(shards)
    except ModelError as error:
        return replace(info, problem=str(error))
    needed = checked.footprint.with_projector(find_projector(file)).total()
    warnings = memory_warnings(model.name, needed) + template_warnings(model.name, file)
    return replace(info, parameters=checked.parameters, warnings=warnings)


def _quantization(file: GgufFile) -> str | None:
    from gguf import LlamaFileType

    names = {kind.value: kind.name.partition("_")[2] for kind in LlamaFileType}
    kind = file.integer("general.file_type")
    return (None if kind is None else names.get(kind)) or quantization_of(file.path.name)
