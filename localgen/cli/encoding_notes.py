"""Tells the user of each file whose encoding was guessed."""

import contextlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from localgen.cli.terminal import counted, note

_NAMED_FILES = 5  # For each encoding. A folder may hold thousands.


@contextlib.contextmanager
def encoding_notes() -> Iterator[None]:
    files: defaultdict[str, set[str]] = defaultdict(set)

    def tell(guess: Any) -> bool:
        seen, path = files[guess.encoding], os.path.abspath(guess.file)
        if path not in seen and len(seen) < _NAMED_FILES:
            note(guess.getMessage(), label="note")
        seen.add(path)
        return True

    logging.getLogger("localgen.files").addFilter(tell)
    try:
        yield
    finally:
        logging.getLogger("localgen.files").removeFilter(tell)
        for encoding, seen in files.items():
            if len(seen) > _NAMED_FILES:
                note(f"in all, {counted(len(seen), 'file')} were read as {encoding}", label="note")
