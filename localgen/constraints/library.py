"""The library: the bundled constraints in grammars/."""

import tomllib
from dataclasses import dataclass
from typing import Any

from localgen.constraints.constraint import Constraint
from localgen.constraints.kinds import constraint_kinds
from localgen.resources import bundled_folder


@dataclass(frozen=True)
class LibraryEntry:
    """A bundled constraint, with a prompt to try it on and texts that it accepts and rejects."""

    name: str
    description: str
    prompt: str
    kind: str
    source: str
    accepted: tuple[str, ...]
    rejected: tuple[str, ...]

    def constraint(self, **options: Any) -> Constraint[Any]:
        """`options` are those of `json_schema` or `grammar`, according to the kind."""
        return constraint_kinds()[self.kind].build(self.source, **options)


def library() -> dict[str, LibraryEntry]:
    """The bundled constraints, by name."""
    folder = bundled_folder("grammars")
    kinds = {kind.suffixes[0]: kind.name for kind in constraint_kinds().values()}
    files = {path.stem: path for path in folder.iterdir() if path.suffix in kinds}
    return {
        name: LibraryEntry(
            name=name,
            description=about["description"],
            prompt=about["prompt"],
            kind=kinds[files[name].suffix],
            source=files[name].read_text(encoding="utf-8").removesuffix("\n"),
            accepted=tuple(about["accepted"]),
            rejected=tuple(about["rejected"]),
        )
        for name, about in tomllib.loads((folder / "library.toml").read_text(encoding="utf-8")).items()
    }
