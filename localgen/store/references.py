"""What file names and hub references mean: shards, quantizations, and which file a reference asks for."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from localgen.errors import ModelError

_SHARD = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)")
_QUANTIZATION = re.compile(
    r"(?<![A-Z0-9])(?:UD-)?(?:[IT]?Q\d(?:_(?:\d|K|NL|X{0,2}[SML]))+|BF16|FP?16|FP?32|(?:MX|NV)FP4(?:_MOE)?)(?![A-Z0-9])"
)
_DRAFT_KINDS = "(?:mtp|dflash|eagle3|dspark)"
_USUAL_QUANTIZATIONS = ("Q4_K_M", "Q8_0")  # What llama.cpp takes when none is named.
_PROJECTOR_FORMATS = ("Q8_0", "F16", "BF16")  # The fastest first.
_REFERENCE = re.compile(
    r"(?:(?:https://)?(?:huggingface|hf)\.co/)?(?P<repository>\w[\w.-]{0,95}/\w[\w.-]{0,95})"
    r"(?:/?|:(?P<selector>[^:\s][^:]*)|/(?:blob|resolve)/main/(?P<file>[^?]+)(?:\?.*)?)",
    re.ASCII,
)


class HubReference(NamedTuple):
    repository: str
    selector: str | None = None  # A quantization or a file name.

    def __str__(self) -> str:
        return f"{self.repository}:{self.selector}" if self.selector else self.repository


def parse_reference(text: str) -> HubReference | None:
    match = _REFERENCE.fullmatch(text)
    if match is None or match["repository"].lower().endswith(".gguf"):
        return None
    return HubReference(match["repository"], unquote(match["file"]) if match["file"] else match["selector"])


def shard_names(name: str) -> list[str]:
    """Every part of the model that this file belongs to, in order."""
    match = _SHARD.search(name)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        return [name]
    return [_SHARD.sub(f"-{number:05}-of-{match[2]}", name) for number in range(1, int(match[2]) + 1)]


def shard_paths(path: Path) -> list[Path]:
    return [path.with_name(name) for name in shard_names(path.name)]


def model_stem(file: str) -> str:
    return PurePosixPath(_SHARD.sub("", file)).stem


def is_model_file(file: str) -> bool:
    """False for later shards, and for the projectors, drafts and importance matrices that lie beside models."""
    name = PurePosixPath(file).name.lower()
    shard = _SHARD.search(name)
    companion = "mmproj" in name or (re.search(r"imatrix\.gguf$|^imatrix", name) and not quantization_of(name))
    if companion or re.match(f"{_DRAFT_KINDS}-", name):
        return False
    return name.endswith(".gguf") and name[0] != "." and (shard is None or int(shard[1]) == 1)


def is_projector(file: str) -> bool:
    name = PurePosixPath(file).name.lower()
    return "mmproj" in name and name.endswith(".gguf") and name[0] != "."


def projectors_for(model: str, files: Collection[str], *, is_alone: bool = False) -> list[str]:
    """The best first. One that is not named after the model counts only where it can be no other model's."""
    own = _plain_name(model)
    is_alone = is_alone or all(_plain_name(file) == own for file in files if is_model_file(file))

    def rank(file: str) -> tuple[int, int, str]:
        name, label = _plain_name(file), quantization_of(file)
        order = _PROJECTOR_FORMATS.index(label) if label in _PROJECTOR_FORMATS else len(_PROJECTOR_FORMATS)
        return -len(name) if own.startswith(name) else 1, order, file

    return [file for named, _, file in sorted(map(rank, filter(is_projector, files))) if named < 0 or is_alone]


def _plain_name(file: str) -> str:
    return re.sub(r"MMPROJ|MODEL|[\W_]", "", _QUANTIZATION.sub("", model_stem(file).upper()))


def quantization_of(file: str) -> str | None:
    labels: list[str] = _QUANTIZATION.findall(file.upper())
    return _normalized(labels[-1]) if labels else None


def _normalized(label: str) -> str:
    return re.sub(r"^FP", "F", label.upper())


def shortest_reference(repository: str, file: str, files: Iterable[str]) -> HubReference:
    """Names `file` by its quantization, where that tells it apart from the other files."""
    label = quantization_of(file)
    return HubReference(repository, label if label and _matching(label, list(files)) == [file] else file)


def choose_file(reference: HubReference, files: Iterable[str]) -> str | None:
    """The model file (or its first shard) that the reference means. Raises if it could mean several."""
    models = sorted(set(filter(is_model_file, files)))
    matches = _matching(reference.selector, models)
    if len(matches) > 1 and reference.selector is None:
        matches = next(filter(None, (_matching(label, matches) for label in _USUAL_QUANTIZATIONS)), matches)
    if len(matches) > 1:
        raise ModelError(f"{reference} is ambiguous. Name one of these: {choices(reference.repository, matches)}")
    return matches[0] if matches else None


def choices(repository: str, files: list[str]) -> str:
    return ", ".join(str(shortest_reference(repository, file, files)) for file in files)


def _matching(selector: str | None, files: list[str]) -> list[str]:
    if selector is not None:
        label, first_shard = _normalized(selector), shard_names(selector)[0].lower()
        files = (
            [file for file in files if file.lower() == first_shard]
            or [file for file in files if first_shard in (PurePosixPath(file).name.lower(), model_stem(file).lower())]
            or [file for file in files if quantization_of(file) == label]
            or [file for file in files if quantization_of(file) == f"UD-{label}"]
        )
    # Further into a name, such a word marks either a draft or a whole model that has one built in.
    files = [file for file in files if not re.search(rf"(?<![a-z0-9]){_DRAFT_KINDS}[-_./]", file.lower())] or files
    # Some repositories hold one model twice, whole and split.
    return [file for file in files if (whole := _SHARD.sub("", file)) == file or whole not in files]
