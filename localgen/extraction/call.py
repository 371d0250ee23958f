"""Checks and prepares a call of `extract`, once for all of its texts."""

import contextlib
import datetime
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from localgen.constraints import Constraint, by_name, json_schema
from localgen.decoding.options import read_options
from localgen.decoding.request import ModelResources, as_constraint
from localgen.errors import GenerationError, TooLongError
from localgen.extraction.asking.judging import Labeller
from localgen.extraction.asking.setup import AskingSetup
from localgen.extraction.questions import plan_for
from localgen.lazy import cached_property
from localgen.learning.fits import without_fit
from localgen.tables.example_files import Example, read_examples
from localgen.values import ValueReader, check_locale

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
        self._twin = by_name(self.constraint) if settings.show_schema else None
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

    def value_reader(self, source: str) -> ValueReader:
        return ValueReader(source, self.locale, self.today)

    def with_enum_values(self, text: str) -> str:
        """The model writes the names of an enum's members."""
        return self._twin.to_values().feed(text) if self._twin else text


def _json_constraint(schema: Any) -> Constraint[Any]:
    constraint = json_schema(schema) if isinstance(schema, str) else as_constraint(schema)
    if constraint.kind != "json_schema":
        raise GenerationError(f"extract needs a JSON Schema, not a {constraint.kind}; make it a field of one")
    return constraint


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
