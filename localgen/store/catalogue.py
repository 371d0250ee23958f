"""The models that localgen knows by name."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from localgen.errors import ModelError
from localgen.resources import bundled_folder
from localgen.store.quantizer import QUANTIZATIONS
from localgen.store.references import HubReference


class CatalogueEntry(NamedTuple):
    name: str
    description: str
    quantization: str
    size: int
    licence: str
    gguf: str | None = None
    safetensors: str | None = None
    memory: int = 0
    """What a machine must have for this to become its default."""

    @property
    def reference(self) -> HubReference | None:
        return HubReference(self.gguf, self.quantization) if self.gguf else None


class Catalogue(NamedTuple):
    defaults: tuple[str, ...]
    entries: Mapping[str, CatalogueEntry]

    def in_other_format(self, name: str) -> CatalogueEntry | None:
        """For a name such as `granite-4.0-350m:Q6_K`, or `granite-4.0-350m-q6_k`, under which it is stored."""
        base, _, wanted = name.replace(":", "-").rpartition("-")
        entry, wanted = self.entries.get(base.lower()), wanted.upper()
        if entry is None or wanted not in QUANTIZATIONS:
            return None
        if wanted == entry.quantization:
            return entry
        size = round(entry.size * _bits(wanted) / _bits(entry.quantization))
        return entry._replace(name=f"{entry.name}-{wanted.lower()}", quantization=wanted, size=size)


def _bits(quantization: str) -> float:
    """Roughly, for each weight."""
    return int(re.findall(r"\d+", quantization)[0]) + 0.5


@cache
def catalogue() -> Catalogue:
    import tomllib

    path = bundled_folder("models") / "catalogue.toml"
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        if data["version"] != 1:
            raise ModelError(f"{path} has version {data['version']}, and this localgen reads version 1")
        return Catalogue(
            tuple(data["defaults"]), {name: CatalogueEntry(name, **fields) for name, fields in data["models"].items()}
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"cannot read the catalogue {path}: {error}") from error
