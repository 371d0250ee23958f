"""The files that hold a schema's documents."""

import json
from pathlib import Path

from localgen.errors import InputError
from localgen.files import read_data


class Files:
    """The files that a schema refers to. Each is read once and kept, so that its constraint never changes."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self._encoding = encoding
        self._texts: dict[Path, str] = {}

    def read(self, path: Path) -> str:
        if path not in self._texts:
            if not path.is_file():
                raise InputError(f"there is no file {path}")
            self._texts[path] = json.dumps(read_data(path, encoding=self._encoding))
        return self._texts[path]
