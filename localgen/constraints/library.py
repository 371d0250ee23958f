"""The ready-made constraints in grammars/."""

import tomllib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from localgen.files import read_text
from localgen.resources import bundled_folder

if TYPE_CHECKING:
    from localgen.constraints import Constraint

Kind = Literal["json_schema", "grammar", "regex", "choice"]

_KINDS: dict[str, Kind] = {".json": "json_schema", ".gbnf": "grammar", ".regex": "regex", ".choice": "choice"}


@dataclass(frozen=True)
class LibraryEntry:
    """A bundled constraint, with a prompt to try it on and texts that it accepts and rejects."""

    name: str
    description: str
    prompt: str
    kind: Kind
    source: str
    accepted: tuple[str, ...]
    rejected: tuple[str, ...]

    def constraint(self, **options: Any) -> "Constraint[Any]":
        """`options` are those of `json_schema` or `grammar`, according to the kind."""
        from localgen import constraints

        source = self.source.splitlines() if self.kind == "choice" else self.source
        result: Constraint[Any] = getattr(constraints, self.kind)(source, **options)
        return result


def library() -> dict[str, LibraryEntry]:
    """The bundled constraints, by name."""
    folder = bundled_folder("grammars")
    files = {path.stem: path for path in folder.iterdir() if path.suffix in _KINDS}
    return {
        name: LibraryEntry(
            name=name,
            description=about["description"],
            prompt=about["prompt"],
            kind=_KINDS[files[name].suffix],
            source=read_text(files[name]).removesuffix("\n"),
            accepted=tuple(about["accepted"]),
            rejected=tuple(about["rejected"]),
        )
        for name, about in tomllib.loads(read_text(folder / "library.toml")).items()
    }
