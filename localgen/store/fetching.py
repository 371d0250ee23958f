"""Turns a name into a file on disk, downloading where need be."""

import threading
from pathlib import Path

from localgen.errors import ModelError
from localgen.store import settings
from localgen.store.cache import Cache, Receipt
from localgen.store.catalogue import CatalogueEntry, catalogue
from localgen.store.discovery import LocalModel, stored_model
from localgen.store.lookup import look_up, name_of
from localgen.store.progress import ProgressCallback, Reporter
from localgen.store.quantizer import Quantizer
from localgen.store.references import (
    HubReference,
    choices,
    choose_file,
    is_model_file,
    is_projector,
    projectors_for,
    shard_names,
    shortest_reference,
)
from localgen.vocabulary import read_gguf


def resolve(
    name: settings.PathArgument | None,
    quantizer: Quantizer,
    *,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    cache_dir: settings.PathArgument | None = None,
    download: bool | None = None,
) -> Path:
    """The model's file, or its first shard. The network is used only if the model is not on disk."""
    cache = Cache(settings.cache_folder(cache_dir))
    meaning = look_up(name, cache)
    if not isinstance(meaning, LocalModel):
        return _fetch(meaning, quantizer, cache, Reporter(name_of(meaning), progress, cancel), download).files[0].path
    if meaning.receipt and not meaning.receipt.intact(Reporter(meaning.name, progress, cancel)):
        raise damaged(meaning.receipt)
    return meaning.path


def pull(
    name: settings.PathArgument | None,
    quantizer: Quantizer,
    cache: Cache,
    progress: ProgressCallback | None,
    cancel: threading.Event | None,
) -> LocalModel:
    """Like `resolve`, but checks every byte of a stored model, and fetches a damaged one again."""
    meaning = look_up(name, cache)
    if isinstance(meaning, LocalModel):
        receipt = meaning.receipt
        if receipt is None or receipt.intact(Reporter(receipt.name, progress, cancel), thorough=True):
            return meaning
        if (source := _source_of(receipt)) is None:
            raise damaged(receipt)
        return stored_model(_fetch(source, quantizer, cache, Reporter(receipt.name, progress, cancel), repair=True))
    return stored_model(_fetch(meaning, quantizer, cache, Reporter(name_of(meaning), progress, cancel)))


def damaged(receipt: Receipt) -> ModelError:
    fetchable = _source_of(receipt) is not None
    remedy = f"Run `localgen models pull {receipt.name}`" if fetchable else f"Import it again from {receipt.source}"
    return ModelError(f"{receipt.files[0].path} is truncated or damaged: it has changed since it was stored. {remedy}")


def _source_of(receipt: Receipt) -> CatalogueEntry | HubReference | None:
    if receipt.name in catalogue().entries:
        return catalogue().entries[receipt.name]
    return HubReference(receipt.source, receipt.hub_file) if receipt.hub_file else None


def _fetch(
    source: CatalogueEntry | HubReference,
    quantizer: Quantizer,
    cache: Cache,
    reporter: Reporter,
    download: bool | None = None,
    *,
    repair: bool = False,
) -> Receipt:
    settings.require_downloads(reporter.name, download)
    if isinstance(source, HubReference):
        # Stored under its plainest name, so that two spellings share one lock and one copy.
        file, files = _locate(source, reporter)
        if not repair:
            reporter = Reporter(
                str(shortest_reference(source.repository, file, filter(is_model_file, files))),
                reporter.progress,
                reporter.cancel,
            )
    with cache.writing(reporter) as partial:
        receipt = cache.receipt(reporter.name)  # Another process may have fetched it while this one waited.
        if receipt and receipt.intact(reporter, thorough=repair):
            return receipt
        if isinstance(source, HubReference):
            return _download(source.repository, file, files, partial, cache, reporter)
        return _fetch_entry(source, quantizer, partial, cache, reporter)


def _fetch_entry(
    entry: CatalogueEntry, quantizer: Quantizer, partial: Path, cache: Cache, reporter: Reporter
) -> Receipt:
    from localgen.store import hub, importing

    if entry.reference and not (entry.safetensors and importing.cached_checkpoint(entry.safetensors)):
        try:
            return _download(entry.reference.repository, *_locate(entry.reference, reporter), partial, cache, reporter)
        except hub.RefusedError:
            if not entry.safetensors:
                raise
    if not entry.safetensors:
        raise ModelError(f"the catalogue names no source for {entry.name}")
    return importing.Import(entry.quantization, partial, cache, reporter, quantizer).from_hub(entry.safetensors)


def _locate(reference: HubReference, reporter: Reporter) -> tuple[str, list[str]]:
    """The file that the reference means, and all the files of its repository."""
    from localgen.store import hub

    repository = reference.repository
    files = hub.list_files(repository, reporter)
    models = sorted(filter(is_model_file, files))
    if file := choose_file(reference, models):
        if missing := set(shard_names(file)).difference(files):
            raise hub.RefusedError(f"{repository} lacks {min(missing)}, which is a part of {reference}")
        return file, list(files)
    if models:
        raise hub.RefusedError(f"{repository} has no {reference.selector}. It has: {choices(repository, models)}")
    advice = "Look for a repository whose name ends in -GGUF"
    if any(file.endswith(".safetensors") for file in files):
        advice += f", or convert a Llama, Granite or SmolVLM model with `localgen models import {repository}`"
    raise hub.RefusedError(f"{repository} holds no GGUF model. {advice}")


def _download(repository: str, file: str, files: list[str], partial: Path, cache: Cache, reporter: Reporter) -> Receipt:
    from localgen.store import hub

    projector = projectors_for(file, files, is_alone=True)[:1]
    shards = hub.describe_files(repository, shard_names(file) + projector, reporter)
    cache.require_space(reporter.name, hub.bytes_to_fetch(shards, partial))
    hashes = hub.download(shards, partial, reporter)
    try:
        for path in hashes:
            if not is_projector(path.name):  # A damaged one is no reason to go without the model.
                read_gguf(path)
    except ModelError as error:
        for path in hashes:
            path.unlink()
        reason = str(error).replace(str(partial / "_")[:-1], "").removesuffix(". Download it again")
        raise hub.RefusedError(f"{repository} holds a file that cannot be used: {reason}") from error
    return cache.commit(reporter.name, hashes, repository, file)
