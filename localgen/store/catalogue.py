"""The models that localgen knows by name."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from localgen.errors import ModelError
from localgen.resources import bundled_folder
from localgen.store.references import HubReference


class CatalogueEntry(NamedTuple):
    name: str
    description: str
    quantization: str
    size: int
    licence: str
    gguf: str | None = None
    safetensors: str | None = None

    @property
    def reference(self) -> HubReference | None:
        return HubReference(self.gguf, self.quantization) if self.gguf else None


class Catalogue(NamedTuple):
    defaults: tuple[str, ...]
    entries: Mapping[str, CatalogueEntry]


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
