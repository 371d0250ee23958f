"""Tells the user when the encoding of a file had to be guessed."""

import logging

from localgen_tui.session.changes import Changes

_FILES = logging.getLogger("localgen.files")


class EncodingNotices(logging.Handler):
    """It listens to the log, so it also hears of the files that a schema refers to."""

    def __init__(self, changes: Changes) -> None:
        super().__init__()
        self._changes = changes
        self.told: set[str] = set()  # Each compilation reads the files again.
        _FILES.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        file, encoding = vars(record)["file"], vars(record)["encoding"]
        if (notice := f"{file} was read as {encoding}. If it looks wrong, save it as UTF-8.") not in self.told:
            self.told.add(notice)
            self._changes.tell(notice)

    def close(self) -> None:
        _FILES.removeHandler(self)
        super().close()
