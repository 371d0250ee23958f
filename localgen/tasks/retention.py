"""Removes what localgen has kept of users' texts, once it has gone unused for long enough."""

import contextlib
import hashlib
import os
from pathlib import Path

from localgen.private_files import expired, is_expired, make_private, remove_expired, state_folder
from localgen.store.prompt_cache import remove_old_prompts
from localgen.store.settings import cache_folder

EVALUATIONS = "eval"

_FINISHED_JOBS = "finished"


def set_finished(journal: Path, *, finished: bool) -> None:
    """A batch's journal lies beside its output, so a note of its path is kept where it will be found again."""
    name = os.fsencode(journal.absolute())
    note = state_folder(_FINISHED_JOBS) / hashlib.sha256(name).hexdigest()[:32]
    with contextlib.suppress(OSError):
        if finished:
            make_private(note)
            note.write_bytes(name)
        else:
            note.unlink()


def remove_old_texts() -> None:
    for note in expired(state_folder(_FINISHED_JOBS), "*"):
        with contextlib.suppress(OSError):
            journal = Path(os.fsdecode(note.read_bytes()))
            if journal.suffix == ".progress" and is_expired(journal):
                journal.unlink()
            note.unlink()
    with contextlib.suppress(OSError):
        state_folder(EVALUATIONS).chmod(0o700)  # An earlier localgen left it open to others.
    remove_expired(state_folder(EVALUATIONS), "*.progress*")
    remove_old_prompts(cache_folder() / "prompts")
