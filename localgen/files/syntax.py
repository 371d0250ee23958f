"""What the JSON and YAML readers share."""

from localgen.errors import InputError

MAX_DEPTH = 400
TOO_DEEP = f"the data nests more than {MAX_DEPTH} levels deep"


class DataError(InputError):
    """A fault in JSON or YAML text, at `line` and `column` (from 1)."""

    def __init__(self, reason: str, line: int, column: int, file: str | None = None) -> None:
        super().__init__(reason, line, column, file)
        self.reason = reason
        self.line = line
        self.column = column
        self.file = file

    @classmethod
    def at(cls, text: str, offset: int, reason: str) -> "DataError":
        return cls(reason, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))

    def __str__(self) -> str:
        place = f"line {self.line}, column {self.column}: {self.reason}"
        return f"{self.file}: {place}" if self.file else place
