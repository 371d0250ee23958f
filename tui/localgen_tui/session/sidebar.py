"""What can be opened: the library's constraints, the user's files, worksheets that were set aside, and past runs."""

import asyncio
import contextlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import localgen
from localgen_tui.session import constraint_files
from localgen_tui.session.changes import Change, Changes
from localgen_tui.session.run_names import constraint_label
from localgen_tui.session.spec import LABELS
from localgen_tui.session.storage import RunSummary, Storage
from localgen_tui.text import holds_all, one_line

_RECENT_RUNS = 10
_RECENT_FILES = 10


@dataclass(frozen=True)
class SidebarItem:
    origin: Literal["library", "file", "worksheet", "run"]
    key: str
    label: str
    description: str


class Sidebar:
    def __init__(self, storage: Storage, changes: Changes) -> None:
        self._storage, self._changes = storage, changes
        self._found: list[Path] = []
        self.library = localgen.library()

    def sections(self, words: str = "") -> dict[str, list[SidebarItem]]:
        """What holds all of the words. Runs are found in the whole history."""
        sections = {
            title: [item for item in items if holds_all(words, item.label, item.description)]
            for title, items in self._constraints().items()
        }
        return {**sections, "Past runs": list(map(_run_item, self._storage.search(words, _RECENT_RUNS)))}

    def _constraints(self) -> dict[str, list[SidebarItem]]:
        recent = [Path(name) for name in self._storage.preference("files", []) if os.path.isfile(name)]
        specs = {key: worksheet.spec for key, worksheet in self._storage.other_worksheets().items()}
        return {
            "Bundled": [
                SidebarItem("library", name, name, f"{LABELS[entry.kind]}. {entry.description}")
                for name, entry in self.library.items()
            ],
            "Your files": [
                SidebarItem("file", str(path), path.name, _short(path)) for path in dict.fromkeys(recent + self._found)
            ],
            "Unsaved drafts": [
                SidebarItem(
                    "worksheet", key, constraint_label(spec.constraint), one_line(spec.prompt or spec.constraint.source)
                )
                for key, spec in specs.items()
            ],
        }

    async def find_files(self) -> None:
        self._found = await asyncio.to_thread(constraint_files.find_files, Path.cwd())
        self._changes.announce(Change.SIDEBAR)

    def remember_file(self, path: str) -> None:
        recent = [path, *(name for name in self._storage.preference("files", []) if name != path)]
        self._storage.set_preference("files", recent[:_RECENT_FILES])
        self._changes.announce(Change.SIDEBAR)

    def delete_run(self, run_id: int) -> None:
        self._storage.delete_run(run_id)
        self._changes.announce(Change.SIDEBAR)

    def delete_worksheet(self, worksheet_id: str) -> None:
        self._storage.delete_worksheet(worksheet_id)
        self._changes.announce(Change.SIDEBAR)


def _run_item(run: RunSummary) -> SidebarItem:
    about = ", ".join(filter(None, (run.constraint, run.branch)))
    return SidebarItem("run", str(run.id), "◆ " * bool(run.branch) + run.prompt, f"{about}: {run.answer}")


def _short(path: Path) -> str:
    with contextlib.suppress(ValueError, OSError):
        return str(path.relative_to(Path.cwd()))
    return str(path)
