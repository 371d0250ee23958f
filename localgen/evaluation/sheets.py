"""A table's labelled rows, and the choice of those to score."""

import contextlib
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import localgen
from localgen import InputError
from localgen.batch import InputOptions, Template, open_input
from localgen.batch.cells import cell_text
from localgen.batch.rows import InputRow, RowError, find_column
from localgen.batch.template import Prompter
from localgen.evaluation.labels import WHOLE, AnswerColumns, find_answers, read_answers
from localgen.evaluation.marking import plain_text
from localgen.evaluation.setups import Setup


@dataclass(frozen=True)
class LabelledRow:
    number: int
    """From 1, below the header."""
    row: InputRow
    expected: Any


@dataclass(frozen=True)
class Selection:
    rows: list[LabelledRow]
    examples_left_out: int


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: dict[int, InputRow]
    """The labelled ones, by number."""
    columns: list[str]
    answers: AnswerColumns
    blank: int = 0
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    encoding: str | None = None

    def prompter(self, template: str) -> Prompter:
        """The model is never shown a right answer."""
        shown = [column for column in self.columns if column not in self.answers.columns.values()]
        shown += ["text"] * (find_column("file", shown) is not None and find_column("text", shown) is None)
        parsed = Template(template)
        for name in parsed.names + parsed.possible_names:
            if find_column(name.partition(".")[0], self.answers.columns.values()) and not find_column(name, shown):
                raise InputError(f"the prompt holds {{{name}}}, which is the right answer")
        return parsed.bind(shown)

    def select(
        self,
        constraint: "localgen.Constraint[Any] | None",
        setups: Sequence[Setup],
        *,
        limit: int | None,
        shuffle: bool,
    ) -> Selection:
        """A row that is an example in any of the setups is left out of all, so that they are compared on the same."""
        with _naming(self.name):
            rows = list(
                map(LabelledRow, self.rows, self.rows.values(), read_answers(self.rows, self.answers, constraint))
            )
        if shuffle:
            random.Random(0).shuffle(rows)
        shown = {plain_text(text) for setup in setups for text, _ in setup.question.options.get("examples") or ()}
        prompters = [self.prompter(prompt) for prompt in {setup.prompt for setup in setups}]
        left_out = []

        def unseen() -> Iterator[LabelledRow]:
            for row in map(self._with_document, rows):
                if shown and any(plain_text(text) in shown for text in _texts(row.row, prompters)):
                    left_out.append(row)
                else:
                    yield row

        chosen = sorted(itertools.islice(unseen(), limit), key=lambda row: row.number)
        if not chosen:
            raise InputError(
                f"every row of {self.name} is also an example, and would be right for that reason. "
                "Label other rows to score, or move some out of the examples"
            )
        return Selection(chosen, len(left_out))

    def _with_document(self, labelled: LabelledRow) -> LabelledRow:
        fields = labelled.row.fields
        text, file = find_column("text", self.columns) or "text", find_column("file", self.columns)
        if cell_text(fields.get(text)).strip() or not (name := cell_text(fields.get(file or "")).strip()):
            return labelled
        with _naming(f"{self.name}, row {labelled.number}"):
            document = localgen.read_document(Path(self.name).parent / name, encoding=self.encoding)
        row = InputRow(
            fields | {text: document.text.strip()},
            untrimmed={text: document.text},
            page_starts=document.page_starts if text == "text" else (),
            warnings=document.warnings,
        )
        return replace(labelled, row=row)


def read_sheet(
    path: Path, constraint: "localgen.Constraint[Any] | None", truth: Sequence[str], options: InputOptions
) -> Sheet:
    name = str(path)
    with open_input(name, options) as source:
        rows = dict(enumerate(source.rows(), 1))
    for number, row in rows.items():
        if row.error:
            raise InputError(f"{name}, row {number}: {row.error}")
    with _naming(name):
        answers = find_answers(list(rows.values()), source.columns, constraint, truth)
    is_json = "json" in (options.format or path.suffix.lower())
    labelled = {number: row for number, row in rows.items() if not answers.is_blank(row, null_is_a_label=is_json)}
    if not labelled:
        raise InputError(f"{name} has no labelled rows: {', '.join(map(repr, answers.columns.values()))} is empty")
    blank = len(rows) - len(labelled)
    return Sheet(name, labelled, source.columns, answers, blank, source.notes, source.warnings, options.encoding)


def sheet_of_pairs(pairs: Iterable[Any]) -> Sheet:
    try:
        read = localgen.read_examples(pairs)
    except InputError as error:
        raise InputError(str(error).replace("examples", "task", 1)) from None
    if not read:
        raise InputError("the task has no rows")
    rows = {number: InputRow({"text": text, "value": value}) for number, (text, value) in enumerate(read, 1)}
    return Sheet("the task", rows, ["text", "value"], AnswerColumns({WHOLE: "value"}, []))


def _texts(row: InputRow, prompters: list[Prompter]) -> Iterator[str]:
    """An example may hold the whole prompt, or only the cell that goes into it."""
    for prompter in prompters:
        for parts in (prompter.parts, *([("", name)] for _, name in prompter.parts if name)):
            with contextlib.suppress(RowError):
                yield Prompter(list(parts)).prompt(row.fields)


@contextlib.contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}{',' if str(error).startswith('row') else ':'} {error}") from None
