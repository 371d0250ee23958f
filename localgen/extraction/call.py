"""Checks and prepares a call of `extract`, once for all of its texts."""

import contextlib
import datetime
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from localgen.constraints import Constraint, Outline, by_name, json_schema
from localgen.decoding.options import read_options
from localgen.decoding.request import ModelResources, as_constraint
from localgen.errors import GenerationError, TooLongError
from localgen.extraction.asking.asker import Asker
from localgen.extraction.asking.judging import Labeller
from localgen.extraction.asking.setup import AskingSetup
from localgen.extraction.own_answers import OwnAnswer
from localgen.extraction.questions import plan_for
from localgen.extraction.tables.lessons import Lesson
from localgen.extraction.tables.reading import TableSetup
from localgen.lazy import cached_property
from localgen.learning.fits import without_fit
from localgen.learning.kept import without_kept
from localgen.tables.example_files import Example, read_examples
from localgen.values import Reading, ValueReader, check_locale

_REFUSED = ("raw", "prefix", "stop", "continue_message", "images")


class ExtractionCall:
    def __init__(
        self,
        resources: ModelResources,
        schema: Any,
        options: Mapping[str, Any],
        locale: str | None,
        today: datetime.date | None,
        labeller: Labeller,
    ) -> None:
        self.fit, options = without_fit(options)
        self.kept, options = without_kept(options)
        self._options, self._labeller = options, labeller
        self.resources, self.constraint = resources, _json_constraint(schema)
        self.settings = settings = read_options(options, len(resources.vocabulary), varied=False)
        for name in _REFUSED:
            if getattr(settings, name):
                raise GenerationError(f"extract does not take {name}", option=name)
        if locale is not None:
            check_locale(locale)
        if not isinstance(today, datetime.date | None):
            raise GenerationError(f"today must be a datetime.date, not {today!r:.40}", option="today")
        self.locale, self.today = locale, today.date() if isinstance(today, datetime.datetime) else today
        if self.fit:  # A task's folder keeps a Python type only as its JSON Schema.
            self._twin = by_name(self.constraint, saved=True) if self.fit.by_name else None
        else:
            self._twin = by_name(self.constraint) if settings.show_schema else None
        self.by_name = self._twin is not None
        self.plan = plan_for(self._twin or self.constraint)

    @cached_property
    def examples(self) -> list[Example]:
        """With the names of enums' members, as `plan` has them."""
        examples = read_examples(self.settings.examples, self.constraint)
        return [replace(each, value=self._twin.named(each.value)) for each in examples] if self._twin else examples

    def key(self) -> str | None:
        """The same for calls that learn the same. None for one that has no examples."""
        settings = self.settings
        facts = [
            self.plan.slot.schema,
            settings.system,
            settings.show_schema,
            settings.think,
            self.locale,
            str(self.today),
            self.kept is None,
        ]
        if isinstance(settings.examples, list | tuple) and all(type(each) is tuple for each in settings.examples):
            with contextlib.suppress(TypeError, ValueError):  # Checking them all again would take longer than a text.
                return _digest(facts, settings.examples) if settings.examples else None
        return _digest(facts, [tuple(each) for each in self.examples]) if self.examples else None

    def asking(self, examples: Sequence[tuple[str, Any]]) -> AskingSetup:
        resources, options = self.resources, self._options
        try:
            return AskingSetup(
                resources, self.plan, options, self.settings, examples, self.value_reader, self._labeller
            )
        except TooLongError:
            if not examples:
                raise
            return self.asking(())  # They teach all the same.

    def tables(self, lessons: Mapping[str, Lesson]) -> TableSetup:
        return TableSetup(self.resources, self.plan, self.settings, self.value_reader, lessons, self.kept)

    def value_reader(self, source: str) -> ValueReader:
        if self.kept is None:
            return ValueReader(source, self.locale, self.today)
        return self.kept.made(("values", source), lambda: _KeptValues(source, self.locale, self.today), 8 * len(source))

    def own_answer(self, text: str, seed: int) -> OwnAnswer:
        """For a call with `kept`."""
        assert self.kept is not None
        questions, values = self.plan.questions, self.value_reader(text)
        return OwnAnswer(self.kept, text, questions, lambda: Asker(self._unshown, questions, text, values, seed))

    @cached_property
    def _unshown(self) -> AskingSetup:
        return self.asking(())

    def with_enum_values(self, text: str) -> str:
        """The model writes the names of an enum's members."""
        return self._twin.to_values().feed(text) if self._twin else text


class _KeptValues(ValueReader):
    @cached_property
    def _found(self) -> dict[object, list[tuple[tuple[int, int], Reading]]]:
        return {}

    def readings(self, schema: Any, start: int = 0, end: int | None = None) -> list[tuple[tuple[int, int], Reading]]:
        plain = schema.schema if isinstance(schema, Outline) else schema  # Each call has outlines of its own.
        if (key := (json.dumps(plain), start, end)) not in self._found:
            self._found[key] = super().readings(schema, start, end)
        return list(self._found[key])


def _json_constraint(schema: Any) -> Constraint[Any]:
    constraint = json_schema(schema) if isinstance(schema, str) else as_constraint(schema)
    if constraint.kind != "json_schema":
        raise GenerationError(f"extract needs a JSON Schema, not a {constraint.kind}; make it a field of one")
    return constraint


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
