"""Brings a safetensors model, from a folder or the hub, into the cache as a GGUF."""

import os
import re
import shutil
import sys
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from localgen.errors import ModelError
from localgen.store.cache import Cache, Receipt, sha256_of
from localgen.store.catalogue import catalogue
from localgen.store.conversion import architectures, checkpoint, llama, tokenizer, writer
from localgen.store.conversion.idefics3 import Idefics3, Idefics3Projector
from localgen.store.discovery import hub_snapshots
from localgen.store.moving import replace
from localgen.store.progress import Reporter
from localgen.store.quantizer import Quantizer
from localgen.store.references import parse_reference
from localgen.store.settings import require_downloads
from localgen.vocabulary import read_gguf


def default_name(source: str, quantization: str) -> str:
    letters = unicodedata.normalize("NFKD", Path(os.path.abspath(source)).name)
    base = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return f"{re.sub(r'[^a-z0-9._]+', '-', base.lower()).strip('._-')[:80] or 'model'}-{quantization.lower()}"


def import_model(
    source: str, quantization: str, quantizer: Quantizer, cache: Cache, reporter: Reporter, *, overwrite: bool
) -> Receipt:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", reporter.name) or reporter.name.lower().endswith(".gguf"):
        raise ModelError(f"{reporter.name!r} cannot name a model: use up to 100 letters, digits, dots, - and _")
    if sys.platform == "win32" and re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.", reporter.name.lower()):
        raise ModelError(f"Windows allows no file named {reporter.name}; choose another name")
    if reporter.name.lower() in catalogue().entries:
        raise ModelError(f"{reporter.name} is a name in the catalogue; choose another")
    folder, reference = Path(os.path.expanduser(source)), parse_reference(source)
    if os.path.isfile(folder):
        advice = "a GGUF needs no import: give its path as the model" if folder.suffix == ".gguf" else "give its folder"
        raise ModelError(f"{source} is a file; {advice}")
    if not os.path.isdir(folder) and (reference is None or reference.selector):
        raise ModelError(f"{source} is neither a folder nor a hub repository (owner/repo)")
    with cache.writing(reporter) as partial:
        existing = cache.receipt(reporter.name)
        if existing and not overwrite and existing.intact(reporter):
            raise ModelError(
                f"a model named {reporter.name} is already stored: remove or overwrite it, or choose a name"
            )
        work = Import(quantization, partial, cache, reporter, quantizer)
        if reference is None or os.path.isdir(folder):
            return work.from_folder(folder, str(folder.absolute()))
        if not cached_checkpoint(reference.repository):
            require_downloads(source)
        return work.from_hub(reference.repository)


def cached_checkpoint(repository: str) -> Path | None:
    return next(filter(checkpoint.is_complete, hub_snapshots(repository)), None)


@dataclass(frozen=True)
class Import:
    quantization: str
    partial: Path
    cache: Cache
    reporter: Reporter
    quantizer: Quantizer

    def from_hub(self, repository: str) -> Receipt:
        if snapshot := cached_checkpoint(repository):
            return self.from_folder(snapshot, repository)
        from localgen.store import hub

        listed = hub.list_files(repository, self.reporter)
        if not {checkpoint.INDEX, checkpoint.SINGLE}.intersection(listed):
            advice = "; it has GGUF files, which need no import" if any(".gguf" in name for name in listed) else ""
            raise ModelError(f"{repository} has no {checkpoint.SINGLE}{advice}")
        folder = self.partial / "source"
        folder.mkdir(exist_ok=True)
        small = hub.describe_files(
            repository, [name for name in checkpoint.SMALL_FILES if name in listed], self.reporter
        )
        for name in checkpoint.SMALL_FILES:
            (folder / name).unlink(missing_ok=True)
        settings = self.partial / "settings"  # Apart from the weights, whose unfinished parts must survive.
        settings.mkdir(exist_ok=True)
        for path in hub.download(small, settings, Reporter(self.reporter.name, cancel=self.reporter.cancel)):
            replace(path, folder / path.name)
        try:
            self._describe(folder, repository)  # Refuse what cannot be converted before fetching gigabytes.
        except ModelError:
            shutil.rmtree(self.partial)
            raise
        weights = hub.describe_files(repository, checkpoint.weight_files(folder), self.reporter)
        self.cache.require_space(self.reporter.name, hub.bytes_to_fetch(weights, folder))
        hub.download(weights, folder, self.reporter)
        try:
            return self.from_folder(folder, repository)
        finally:
            hub.keep_for_next_time(weights, folder)

    def from_folder(self, folder: Path, source: str) -> Receipt:
        model, vocabulary, projector = self._describe(folder, source)
        direct = self.quantization in writer.QUANTIZATIONS
        stored = checkpoint.read_tensors(folder)
        tensors, seeing = model.plan(stored), projector.plan(stored) if projector else []
        size = writer.data_size(tensors + seeing, self.quantization if direct else "F16")
        self.cache.require_space(self.reporter.name, size if direct else size * 3 // 2)
        target, halves = self.partial / f"{self.reporter.name}.gguf", self.partial / "unquantized"
        files = [target, target.with_name(f"mmproj-{target.name}")] if projector else [target]
        title: writer.Metadata = {"general.name": Path(source).name}
        metadata = title | model.metadata | vocabulary
        try:
            if direct:
                writer.write(target, model.architecture, metadata, tensors, self.quantization, self.reporter)
            else:
                writer.write(halves, model.architecture, metadata, tensors, "F16", self.reporter)
                self.quantizer(
                    halves, target, self.quantization, lambda done: self.reporter.report("convert", done, None)
                )
            if projector:
                kind = self.quantization if direct else "Q8_0"
                writer.write(files[1], projector.architecture, title | projector.metadata, seeing, kind, self.reporter)
            for path in files:
                read_gguf(path)
            hashes = {path: sha256_of(path, self.reporter) for path in files}
            return self.cache.commit(self.reporter.name, hashes, source)
        finally:
            for path in (*files, halves):
                path.unlink(missing_ok=True)

    def _describe(self, folder: Path, source: str) -> tuple[llama.Llama, writer.Metadata, Idefics3Projector | None]:
        try:
            model, projector = (
                architectures.conversion_for(config := checkpoint.read_json(folder / "config.json")),
                None,
            )
            if isinstance(model, Idefics3):
                projector = Idefics3Projector(config, checkpoint.read_json(folder / checkpoint.PREPROCESSOR))
            return model, tokenizer.tokenizer_metadata(folder, model.vocabulary_size), projector
        except checkpoint.UnsupportedError as error:
            raise ModelError(
                f"cannot import {source}: {error}. Use llama.cpp's converter, convert_hf_to_gguf.py, "
                "or look for a ready-made GGUF"
            ) from error
        except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
            raise ModelError(
                f"cannot import {source}: its configuration or tokenizer is malformed ({type(error).__name__}: {error})"
            ) from error
