"""Checks and prepares a call of `extract`, once for all of its texts."""

import datetime
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from localgen.constraints import Constraint, by_name, json_schema
from localgen.decoding.options import read_options
from localgen.decoding.request import CallSetup, ModelResources, as_constraint
from localgen.decoding.sampling import Sampling
from localgen.decoding.sequence import SequenceState
from localgen.errors import GenerationError
from localgen.extraction import windows
from localgen.extraction.checking import name_tokens
from localgen.extraction.judging import Labeller, judging_call
from localgen.extraction.questions import FieldQuestion, plan_for
from localgen.extraction.quote_guide import QuoteGuide
from localgen.extraction.quoted_examples import shares_words, shown_example
from localgen.extraction.quoting_matcher import TokenTable
from localgen.extraction.sorting import Sorter
from localgen.extraction.spans import Span
from localgen.extraction.windows import Window
from localgen.prompting.builder import Prompt
from localgen.prompting.examples import ExampleChooser
from localgen.prompting.overflow import beyond_context
from localgen.tables.example_files import read_examples
from localgen.values import ValueReader, check_locale

_DEFAULT_SYSTEM = "Extract the fields from the text. Use null for a field that it does not mention."
_REFUSED = ("raw", "prefix", "stop", "continue_message")
_SMALLEST_WINDOW = 16  # Tokens.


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
        self.labeller = labeller
        self.resources, self.constraint = resources, _json_constraint(schema)
        self.settings = settings = read_options(options, len(resources.vocabulary), varied=False)
        for name in _REFUSED:
            if getattr(settings, name):
                raise GenerationError(f"extract does not take {name}", option=name)
        if locale is not None:
            check_locale(locale)
        if not isinstance(today, datetime.date | None):
            raise GenerationError(f"today must be a datetime.date, not {today!r:.40}", option="today")
        self._locale, self._today = locale, today.date() if isinstance(today, datetime.datetime) else today
        self._twin = by_name(self.constraint) if settings.show_schema else None
        self.plan = plan_for(self._twin or self.constraint)
        self._table = TokenTable.of(resources.vocabulary)
        asked = {**options, "examples": None, "show_schema": False, "confidence": True}
        self._setups = {each: CallSetup(resources, each.constraint, asked) for each in self.plan.questions}

        context = resources.backend.context
        size = len(self._build("").tokens)
        room = context - size
        examples = read_examples(settings.examples, self.constraint)
        shown = [self._shown(text, value, room // 4) for text, value in examples]
        self._examples = ExampleChooser(shown, resources.tokenizer.count, room // 2, resources.maximum_context)
        self.has_examples = bool(examples)
        # Examples say what a single field means better than its name does.
        checked = [each for each in self.plan.questions if each.is_list or not examples]
        self.names = {each: tokens for each in checked if (tokens := name_tokens(each, resources.tokenizer))}
        """For the questions whose quotes are checked."""
        self.sorter = Sorter(resources, self.plan.questions, examples)
        judged = [each for each in self.plan.questions if each.slot.options and not each.slot.quoted]
        self.may_be_unsaid = {each for each in judged if each.slot.nullable and each.cues.name and not examples}
        """The judgements that are checked. Examples teach the model when to write null."""
        self.may_share = not examples or any(shares_words(json.loads(answer)) for _, answer in shown)
        """Whether two fields may quote the same words."""
        self._window_room = (room - self._examples.most_tokens) // 2  # The other half is for the answer.
        if self._window_room < _SMALLEST_WINDOW:
            raise beyond_context(
                f"the instructions and the schema take {size} tokens, which leaves the context of {context} no room "
                "for the text",
                "them",
                maximum=resources.maximum_context,
                needed=size + 2 * _SMALLEST_WINDOW,
                available=context,
            )
        named = [(text, self._twin.named(value) if self._twin else value) for text, value in examples]
        whole = [(text, value) for text, value in named if resources.tokenizer.count(text) <= self._window_room]
        calls = {each: judging_call(resources, each, settings, whole) for each in self.plan.questions}
        self.judges = {question: call for question, call in calls.items() if call}

    def value_reader(self, source: str) -> ValueReader:
        return ValueReader(source, self._locale, self._today)

    def with_enum_values(self, text: str) -> str:
        """The model writes the names of an enum's members."""
        return self._twin.to_values().feed(text) if self._twin else text

    def cut(self, source: str) -> list[Span]:
        return windows.cut(source, self._window_room, self.resources.tokenizer.count)

    def prompt(self, window: Window) -> Prompt:
        """The same for all questions, so that the model reads the window once."""
        return self._build(self._examples.before(window.text))

    def guide(self, question: FieldQuestion, window: Window) -> QuoteGuide | None:
        return None if question.slot.freeform else QuoteGuide(question, self.plan.slot, window, self._table)

    def sampling(self, question: FieldQuestion, guide: QuoteGuide | None, prompt: Prompt, seed: int) -> Sampling:
        return Sampling(SequenceState(replace(self._setups[question].request(prompt), seed=seed)), guide=guide)

    def _build(self, prompt: Any) -> Prompt:
        settings = self.settings
        return self.resources.prompts.build(
            prompt,
            self.plan.instruction if settings.show_schema else "",
            system=_DEFAULT_SYSTEM if settings.system is None else settings.system,
            think=settings.think or False,
            variables=settings.template_variables,
        )

    def _shown(self, text: str, value: Any, room: int) -> tuple[str, str]:
        parts = windows.cut(text, max(room, _SMALLEST_WINDOW), self.resources.tokenizer.count)
        value = self._twin.named(value) if self._twin else value
        return shown_example(text, value, self.plan.slot, parts, self.value_reader(text))


def _json_constraint(schema: Any) -> Constraint[Any]:
    constraint = json_schema(schema) if isinstance(schema, str) else as_constraint(schema)
    if constraint.kind != "json_schema":
        raise GenerationError(f"extract needs a JSON Schema, not a {constraint.kind}; make it a field of one")
    return constraint
