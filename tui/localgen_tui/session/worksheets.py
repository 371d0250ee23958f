"""The worksheet that is in the editors. Opening another never loses work."""

from dataclasses import replace
from typing import Any

from localgen_tui.session import constraint_files
from localgen_tui.session.changes import Change, Changes
from localgen_tui.session.database import StorageError
from localgen_tui.session.spec import ConstraintText, RunSpec, Worksheet
from localgen_tui.session.storage import Storage

_ANNOUNCED = {"constraint": Change.CONSTRAINT, "turns": Change.TURNS, "settings": Change.SETTINGS}


class Worksheets:
    def __init__(self, storage: Storage, changes: Changes, first: Worksheet) -> None:
        self._storage, self._changes = storage, changes
        self._stored: Worksheet | None = None
        self._could_store = True
        # What also exists in the library, in a file or in the history is safe: it need not be set aside.
        self._safe_prompt: RunSpec | None = None
        self._safe_constraints: set[ConstraintText] = set()
        self.current = first
        self._fill(first)

    @property
    def spec(self) -> RunSpec:
        return self.current.spec

    def edit(self, **parts: Any) -> None:
        """Changes fields of the spec."""
        self.current = replace(self.current, spec=replace(self.spec, **parts))
        self._changes.announce(*(change for part, change in _ANNOUNCED.items() if part in parts), Change.EDITED)

    def set_source(self, source: str) -> None:
        self.edit(constraint=replace(self.spec.constraint, source=source))

    def set_kind(self, kind: str) -> None:
        """Each kind keeps its own text."""
        texts = {one.kind: one for one in (*self.current.other_constraints, self.spec.constraint)}
        chosen = texts.pop(kind, ConstraintText(kind))
        others = tuple(one for one in texts.values() if one.source or one.name)
        self.current = replace(self.current, other_constraints=others)
        self.edit(constraint=chosen)

    def set_sample(self, sample: str) -> None:
        self.current = replace(self.current, sample=sample)
        self._changes.announce(Change.CONSTRAINT, Change.EDITED)

    def mark_saved(self, written: ConstraintText) -> None:
        """Takes the constraint as it stands in its file."""
        self._safe_constraints.add(written)
        self.edit(constraint=written)

    def rewrite_constraint(self, written: ConstraintText) -> None:
        """Puts another text in the place of its kind's. The rest of the worksheet stays."""
        if written.kind != self.spec.constraint.kind:
            self.set_kind(written.kind)
        old = self.spec.constraint
        if old.source != written.source and self._is_edited(old):
            self._set_aside()
        self.current = replace(self.current, spec=replace(self.spec, constraint=written))
        self._changes.announce(Change.REWRITTEN, Change.CONSTRAINT, Change.EDITED)

    def rewrite_prompt(self, **texts: str) -> None:
        """Replaces the prompt or the system prompt."""
        loses_text = any(getattr(self.spec, name).strip() not in ("", text) for name, text in texts.items())
        if loses_text and not _same_prompt(self._safe_prompt, self.spec):
            self._set_aside()
        self.edit(**texts)
        self._changes.announce(Change.REWRITTEN)

    def mark_run(self, spec: RunSpec) -> None:
        self._safe_constraints.add(spec.constraint)
        if _same_prompt(spec, self.spec):
            self._safe_prompt = spec
        self.store()

    def store(self) -> None:
        unsaved = self._has_edited_constraints() or not _same_prompt(self._safe_prompt, self.spec)
        if (worksheet := replace(self.current, unsaved=unsaved)) == self._stored:
            return
        try:
            self._storage.save_worksheet(worksheet)
            self._stored, self._could_store = worksheet, True
        except StorageError:
            could_store, self._could_store = self._could_store, False
            if could_store:  # Said once, not at every key.
                raise

    def open(self, spec: RunSpec) -> None:
        self.store()
        prompt_was_edited, prompt_stays = not _same_prompt(self._safe_prompt, self.spec), _same_prompt(self.spec, spec)
        if self._has_edited_constraints() or (prompt_was_edited and not prompt_stays):
            self._set_aside()
        self._fill(Worksheet(spec))
        if prompt_was_edited and prompt_stays:
            self._safe_prompt = None
        self.store()
        self._changes.announce(Change.SIDEBAR)

    def resume(self, worksheet_id: str) -> None:
        self.store()
        if worksheet := self._storage.resume_worksheet(worksheet_id):
            self._fill(worksheet)
            self.store()
        self._changes.announce(Change.SIDEBAR)

    def _set_aside(self) -> None:
        self.store()
        self._storage.new_worksheet()
        self._stored = None
        self._changes.tell("Your edits are kept in the library, under Unsaved drafts.")
        self._changes.announce(Change.SIDEBAR)

    def _fill(self, worksheet: Worksheet) -> None:
        """The picked model stays, and what a run pinned stays with that run."""
        spec = replace(worksheet.spec, model=self.spec.model, pinned={})
        self.current, self._stored = replace(worksheet, spec=spec), None
        self._safe_prompt = None if worksheet.unsaved else spec
        self._safe_constraints = set() if worksheet.unsaved else {spec.constraint, *worksheet.other_constraints}
        self._changes.announce(Change.OPENED)

    def _has_edited_constraints(self) -> bool:
        return any(map(self._is_edited, (self.spec.constraint, *self.current.other_constraints)))

    def _is_edited(self, written: ConstraintText) -> bool:
        is_safe = written in self._safe_constraints or constraint_files.is_saved(written)
        return bool(written.source.strip()) and not is_safe


def _same_prompt(one: RunSpec | None, other: RunSpec) -> bool:
    return one is not None and (one.prompt, one.system, one.turns) == (other.prompt, other.system, other.turns)
