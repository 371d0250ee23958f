"""`Task`, and the one loop that answers it."""

import contextlib
import copy
import difflib
import hashlib
import itertools
import json
import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from localgen.constraints import Constraint, choice, json_schema
from localgen.decoding.options import Options
from localgen.decoding.results import Result
from localgen.documents import Document, read_document
from localgen.errors import InputError, LocalgenError, MissingFieldsError
from localgen.files import read_text
from localgen.generation import Model
from localgen.learning.fits import Fit
from localgen.prompting.messages import PromptLike
from localgen.store.progress import ProgressCallback
from localgen.tables.answer_checker import labels_constraint
from localgen.tables.cells import plain_cell
from localgen.tables.example_files import Example, read_examples
from localgen.tables.labelled_rows import LabelledTable
from localgen.tables.rows import InputRow, RowError, find_column, no_such_column
from localgen.tasks import folders
from localgen.tasks.fits import SavedFit
from localgen.tasks.methods import BEST_METHODS, METHOD_VERSIONS, Method
from localgen.tasks.outcomes import LabelResult, chosen_labels
from localgen.tasks.row_pictures import PicturedText, with_row_pictures
from localgen.tasks.row_template import Prompter, Template

TaskSource: TypeAlias = str | os.PathLike[str] | Document | Mapping[str, Any] | InputRow
Pairs: TypeAlias = Iterable[Any] | os.PathLike[str] | None
Answers: TypeAlias = Generator[Result[Any] | LocalgenError, None, None]

_ONLY_FOR = {"locale": "extract", "today": "extract", "none": "classify", "multiple": "classify", "prior": "classify"}
_SETTINGS = (*Options.__annotations__.keys() - {"images"}, *_ONLY_FOR, "messages", "image_column", "kept")
_KEPT = ("instructions", "method", "prompt", "examples", "test", "encoding")
_NO_EFFECT_ON_ANSWERS = ("cancel", "confidence", "kept", "speculate", "trace")


class Task:
    """What is asked of every text. It holds no model, and can be saved, pickled and run any number of times."""

    def __init__(
        self,
        schema: Any = None,
        *,
        options: Iterable[str] | Mapping[str, str | None] | None = None,
        instructions: str | None = None,
        method: Method | None = None,
        examples: Pairs = None,
        test: Pairs = None,
        prompt: str = "",
        encoding: str | None = None,
        **settings: Any,
    ) -> None:
        """`schema` is what `extract` takes, or any Constraint. `options` are labels, or map them to descriptions.

        A schema is extracted and options are classified, unless `method` says otherwise. `examples` and `test`, the
        rows that an evaluation scores, are pairs of a text and its right answer, or the Path of a table. `prompt` is a
        template over a row's columns. `encoding` is that of files that are not UTF-8. `settings` go to the method.
        """
        if schema is not None and options is not None:
            raise InputError("a task has a schema or options, not both")
        if isinstance(schema, list | tuple):
            schema, options = None, schema
        described = isinstance(options, Mapping) and any(options.values())
        self.descriptions = dict(options) if described and isinstance(options, Mapping) else None
        self.schema_line = schema if isinstance(schema, str) else None
        """The schema as it was typed. One line is saved so."""
        self.constraint: Constraint[Any] | None = schema if options is None else choice(options)
        if not isinstance(self.constraint, Constraint | None):
            self.constraint = json_schema(schema, encoding=encoding)
        self.image_column: str | None = settings.get("image_column")
        """Of the rows' pictures, for a vision model."""
        if self.image_column and method == "extract":
            raise InputError("to extract is to quote from a text: with an image column, generate or classify")
        is_seen = self.image_column and not (self.constraint and self.constraint.choices)
        self.method = self._checked_method(method or ("generate" if is_seen else None))
        self.instructions = settings.pop("system", None) or instructions
        self.settings = _checked_settings(settings)
        self.prompt, self.template, self.encoding = prompt, Template(prompt), encoding
        if self.method == "extract" and prompt.strip() and not self.template.columns:
            raise InputError(
                "to extract, the prompt is the text to quote from, such as {text}; instructions are the system prompt"
            )
        examples, self.test = (list(each) if isinstance(each, Iterator) else each for each in (examples, test))
        self.answer_constraint = self.constraint
        """What a right answer must fit."""
        if labels := self.constraint and self.constraint.choices:
            if "multiple" not in self.settings and any(map(_holds_lists, (examples, self.test))):
                self.settings["multiple"] = True
            more, multiple = filter(None, [self.settings.get("none")]), bool(self.settings.get("multiple"))
            self.answer_constraint = labels_constraint([*labels, *more], multiple=multiple)
        locale = self.settings.get("locale")
        self.examples = read_examples(examples, self.answer_constraint, encoding=encoding, locale=locale)
        self.examples_file = Path(examples) if isinstance(examples, os.PathLike) else None
        self.saved_fit: SavedFit | None = None
        self._beside_file: list[Example] = []
        self.warnings: tuple[str, ...] = ()
        """About its folder."""
        self._prompter: Prompter | None = None
        self._folder = Path()

    @classmethod
    def load(cls, folder: str | os.PathLike[str], **changes: Any) -> "Task":
        """`changes` are arguments of the constructor, and outrank the folder's own."""
        fields, warnings = folders.read_folder(Path(folder), changes.get("encoding"))
        if "schema" in changes or "options" in changes:
            fields |= {"schema": None, "options": None, "method": None}
        changes["encoding"] = changes.get("encoding") or fields.get("encoding")
        task = cls(**fields | changes)
        task.warnings = (*warnings, *(task.constraint.warnings if task.constraint and "schema" not in changes else ()))
        if "examples" not in changes:
            task._load_learning(Path(folder))
        return task

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a folder that `Task.load`, `batch --task` and `eval` read. A task that is there is replaced."""
        has_file = self.examples_file and self.examples_file.exists()
        apart = self._beside_file if has_file else [each for each in self.examples if each.labelled_by]
        examples = self.examples_file if has_file else [each for each in self.examples if not each.labelled_by]
        more = {folders.MODEL_LABELLED: folders.model_labelled_lines(apart)} if apart else {}
        more |= {folders.FIT: bytes(self.saved_fit)} if self.saved_fit else {}
        tables = {"examples": examples} | ({} if self.test is None else {"test": self.test})
        folders.write_folder(Path(folder), self.definition(), tables, self.answer_constraint, more)

    def definition(self) -> dict[str, Any]:
        """As in task.json."""
        constraint = folders.written(self.constraint, self.descriptions, self.schema_line)
        settings = constraint.pop("settings", {}) | {k: v for k, v in self.settings.items() if k != "cancel"}
        settings |= {"encoding": self.encoding} if self.encoding else {}
        parts = {"instructions": self.instructions, "prompt": self.prompt, "settings": settings}
        return {"method": self.method, **constraint, **{key: value for key, value in parts.items() if value}}

    def replace(self, **changes: Any) -> "Task":
        """A task with other arguments. A setting of None is taken out."""
        fields = {name: getattr(self, name) for name in _KEPT}
        if is_new := "schema" in changes or "options" in changes:
            fields["method"] = None
        else:
            fields |= {"options": self.descriptions} if self.descriptions else {"schema": self.constraint}
        task = Task(**fields | self.settings | changes)
        task.warnings = self.warnings
        task.schema_line = task.schema_line if is_new else self.schema_line
        if "examples" not in changes:
            task.examples_file, task._beside_file = self.examples_file, self._beside_file
            task.saved_fit = None if task.method == "generate" else self.saved_fit
        return task

    @property
    def fit(self) -> Fit | None:
        """What was learnt, with its held-out scores: from `learn`, or from the task's folder."""
        return self.saved_fit.fit if self.saved_fit else None

    def learn(self, model: Model, *, progress: ProgressCallback | None = None) -> "Task":
        """This task with a fit to its examples, which `save` writes too. One that still holds is kept."""
        if self.saved_fit and not self.staleness(model.fingerprint):
            return self
        if self.method == "generate" or self.image_column or not self.examples:
            raise InputError("only a task that extracts or classifies texts can learn, and it needs examples")
        arguments = {name: value for name, value in self.arguments().items() if name not in ("messages", "prior")}
        asked = self.constraint if self.method == "extract" else self._labels(arguments)
        task = copy.copy(self)
        fit = model._fit(self.method, asked, arguments, progress)
        task.saved_fit = SavedFit.of(fit, self._own_facts(), model.name, model.fingerprint)
        return task

    def staleness(self, fingerprint: str | None = None) -> str | None:
        """Why its fit is not used with that model. Raises InputError if it has no examples to learn from again."""
        if self.saved_fit is None or not (cause := self.saved_fit.staleness(self._own_facts(), fingerprint)):
            return None
        if not self.examples:
            raise InputError(f"{cause}, and it has no examples to learn from again")
        return f"{cause}, so its examples are learnt again; `localgen learn` saves a new fit"

    def for_columns(self, columns: Iterable[str], folder: Path | None = None) -> "Task":
        """For the rows of a table whose paths start from `folder`. Raises InputError if the prompt does not fit."""
        task = copy.copy(self)
        columns = list(columns)
        if self.image_column and not find_column(self.image_column, columns):
            raise no_such_column(self.image_column, columns)
        task._prompter = self.template.bind(columns, needs_text=not self.image_column)
        task._folder = folder or Path()
        return task

    def run(self, model: Model, sources: Iterable[TaskSource]) -> Answers:
        """Yields a result or an error for each text, Path or row, in order. It reads them only a little ahead.

        A result's `value` has the form of the task's right answers. Closing the generator cancels the rest.
        """
        if isinstance(sources, str | Mapping) or not isinstance(sources, Iterable) or hasattr(sources, "columns"):
            raise InputError(f"sources must be a list of texts, Paths or rows, not a {type(sources).__name__}")
        return self.answer(model, map(self.document, sources))

    def document(self, source: TaskSource) -> Document | LocalgenError:
        """What the model is given of a source, or why there is nothing."""
        try:
            if self.image_column and isinstance(source, os.PathLike):
                source = {self.image_column: os.fspath(source)}
            row = _row(source, self.encoding)
            # A picture's file goes through OCR only if the prompt asks for its text too.
            if (
                row := row.loaded() if not self.image_column or find_column("text", self.template.columns) else row
            ).error:
                return RowError(row.error)
            prompter = self._prompter or self.template.bind(row.fields, needs_text=not self.image_column)
            document = prompter.document(row, exact=self.method == "extract", raw=bool(self.settings.get("raw")))
            return with_row_pictures(document, row, self.image_column, self._folder) if self.image_column else document
        except LocalgenError as error:
            return error

    def answer(self, model: Model, documents: Iterable[Document | LocalgenError]) -> Answers:
        """The second half of `run`, which may be on another machine. An error keeps its place."""
        to_ask, to_give = itertools.tee(documents)
        stale = self.staleness(model.fingerprint) if self.saved_fit else None
        results = self._ask(model, (each for each in to_ask if isinstance(each, Document)), None if stale else self.fit)

        def in_order() -> Answers:
            with contextlib.closing(results):
                for document in to_give:
                    if isinstance(document, LocalgenError):
                        yield document
                    elif (result := next(results, None)) is None:  # It was cancelled.
                        return
                    else:
                        if stale and isinstance(result, Result):
                            result = replace(result, warnings=(stale, *result.warnings))
                        yield self._finished(result, document)

        return in_order()

    def arguments(self) -> dict[str, Any]:
        """All that the method is given besides the texts and the constraint."""
        given = self.settings | {"system": self.instructions, "examples": self.examples or None}
        given["descriptions"] = self.descriptions if self.method == "classify" else None
        ours = {name: value for name, value in given.items() if _ONLY_FOR.get(name, self.method) == self.method}
        return {name: value for name, value in ours.items() if value is not None and (value or name != "multiple")}

    def facts(self) -> dict[str, str]:
        """All that decides the answers but the model: two tasks with the same are one. Each is short enough to show."""
        facts = self._own_facts()
        return facts | {"examples": self.saved_fit.facts["examples"]} if self.saved_fit and not self.examples else facts

    def _own_facts(self) -> dict[str, str]:
        facts = {"method": self.method, "method_version": str(METHOD_VERSIONS[self.method])}
        shown = self.arguments() | {"prompt": self.prompt or None}
        if constraint := self._asked_constraint():
            referenced = [read_text(path, encoding=self.encoding) for path in constraint.referenced_files]
            source = sorted(constraint.choices or ()) or constraint.source
            facts["constraint"] = digest([constraint.kind, source, referenced])
            facts["layout"] = digest([constraint.choices, constraint.options])
        if examples := shown.pop("examples", None):
            facts["examples"] = f"{len(examples)} with the digest {digest([list(each) for each in examples])}"
        for name, value in shown.items():
            if name not in _NO_EFFECT_ON_ANSWERS and value is not None:
                text = json.dumps(value, ensure_ascii=False, default=str, sort_keys=True)
                facts[name] = text if len(text) <= 200 else f"{text[:60]}... with the digest {digest(text)}"
        return facts

    def __repr__(self) -> str:
        return f"<Task: {self.method}, {self.constraint or 'free text'}, {len(self.examples)} examples>"

    def _checked_method(self, method: Method | None) -> Method:
        best = BEST_METHODS.get(self.constraint.kind if self.constraint else "", "generate")
        if method not in (None, *METHOD_VERSIONS):
            raise InputError(f"'method' must be 'generate', 'extract' or 'classify', not {method!r}")
        if method not in (None, "generate", best):
            raise InputError(f"to {method}, give {'a list of options' if method == 'classify' else 'a schema'}")
        return method or best

    def _asked_constraint(self) -> Constraint[Any] | None:
        return self.answer_constraint if self.method == "generate" else self.constraint

    def _ask(self, model: Model, documents: Iterator[Document], fit: Fit | None) -> Answers:
        arguments, constraint = self.arguments(), self._asked_constraint()
        if fit is not None:
            arguments["examples"] = fit
        messages, _ = arguments.pop("messages", None), arguments.pop("image_column", None)
        if self.method == "extract":
            return model.extract_many(documents, constraint, **arguments)
        prompts = (_prompt(each, messages or []) for each in documents)
        if self.method == "generate":
            return model.stream_many(prompts, constraint, **arguments)
        labels = self._labels(arguments)
        return model.classify_many(prompts, labels, **arguments)

    def _labels(self, arguments: dict[str, Any]) -> Any:
        """Takes them out of the arguments, with what `classify` has no use for."""
        arguments.pop("confidence", None)
        return arguments.pop("descriptions", None) or (self.constraint and self.constraint.choices) or ()

    def _load_learning(self, folder: Path) -> None:
        """The examples that a model has labelled, unless a person has too; and the fit."""
        known = {each.text for each in self.examples}
        rows = [each for each in folders.read_model_labelled(folder) if each.text not in known]
        self._beside_file = read_examples(rows, self.answer_constraint)
        self.examples += self._beside_file
        if self.method != "generate" and (folder / folders.FIT).is_file():
            try:
                self.saved_fit = SavedFit.read(folder / folders.FIT)
            except InputError as error:
                if not self.examples:
                    raise
                self.warnings += (f"{error}, so the examples are learnt again; `localgen learn` saves a new fit",)

    def _finished(self, result: Result[Any] | LocalgenError, document: Document) -> Result[Any] | LocalgenError:
        if isinstance(result, MissingFieldsError):
            result.result = self._finished(result.result, document)
        if isinstance(result, LocalgenError):
            return result
        if self.method == "classify" and result.value is not None:
            value, odds = chosen_labels(result.value, multiple=bool(self.settings.get("multiple")))
            result = replace(LabelResult(**vars(result), probabilities=result.value), value=value, confidence=odds)
        if not document.warnings:
            return result
        warnings = tuple(dict.fromkeys([*result.warnings, *document.warnings]))
        return replace(result, warnings=warnings, answer_warnings=(*document.warnings, *result.answer_warnings))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]


def _prompt(document: Document, earlier: list[Any]) -> PromptLike:
    if isinstance(document, PicturedText):
        return [*earlier, {"role": "user", "content": document.text, "images": document.pictures}]
    return [*earlier, {"role": "user", "content": document.text}] if earlier else document.text


def _checked_settings(settings: dict[str, Any]) -> dict[str, Any]:
    for name in settings.keys() - _SETTINGS:
        near = "".join(f"; did you mean {each!r}?" for each in difflib.get_close_matches(name, _SETTINGS, 1))
        raise InputError(f"a task has no setting {name!r}{near}")
    return {name: value for name, value in settings.items() if value is not None}


def _holds_lists(pairs: Pairs) -> bool:
    """A fault is left for whoever reads them in earnest."""
    with contextlib.suppress(InputError):
        if isinstance(pairs, os.PathLike):
            return LabelledTable.read(Path(pairs), None).holds_lists
        return any(isinstance(value, list) for _, value in read_examples(pairs))
    return False


def _row(source: TaskSource, encoding: str | None) -> InputRow:
    if isinstance(source, InputRow):
        return source
    if isinstance(source, Mapping):
        return InputRow(plain_cell(dict(source)))
    if isinstance(source, os.PathLike):
        return InputRow.of_document(read_document(source, encoding=encoding), {"file": Path(source).name})
    if not isinstance(source, str | Document):
        raise RowError(f"a source must be a text, a pathlib.Path or a row, not {source!r:.40}")
    return InputRow({"text": source}) if isinstance(source, str) else InputRow.of_document(source, {})
