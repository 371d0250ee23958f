"""What the questions about all texts of a call share: their constraints, and the prompt with its examples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from localgen.decoding.options import Settings
from localgen.decoding.request import CallSetup, ModelResources
from localgen.decoding.sampling import Sampling
from localgen.decoding.sequence import SequenceState
from localgen.extraction import windows
from localgen.extraction.asking import demonstrations
from localgen.extraction.asking.checking import NameCheck
from localgen.extraction.asking.judging import Labeller, judging_call
from localgen.extraction.asking.quote_guide import QuoteGuide
from localgen.extraction.asking.quoted_examples import shown_example
from localgen.extraction.asking.quoting_matcher import TokenTable
from localgen.extraction.questions import FieldQuestion, Plan
from localgen.extraction.spans import Span
from localgen.extraction.windows import Window
from localgen.prompting.builder import Prompt
from localgen.prompting.examples import ExampleChooser
from localgen.prompting.overflow import beyond_context
from localgen.values import ValueReader

_DEFAULT_SYSTEM = "Extract the fields from the text. Use null for a field that it does not mention."
_SMALLEST_WINDOW = 16  # Tokens.
_USUAL_WIDTH = 1024  # Of the hidden states of a model that reads windows of the usual size.


class AskingSetup:
    def __init__(
        self,
        resources: ModelResources,
        plan: Plan,
        options: Mapping[str, Any],
        settings: Settings,
        examples: Sequence[tuple[str, Any]],
        value_reader: Callable[[str], ValueReader],
        labeller: Labeller,
    ) -> None:
        self.resources, self.plan, self.settings, self.labeller = resources, plan, settings, labeller
        self._value_reader = value_reader
        self._table = TokenTable.of(resources.vocabulary)
        asked = {**options, "examples": None, "show_schema": False, "confidence": True}
        self._setups = {each: CallSetup(resources, each.constraint, asked) for each in self.plan.questions}

        context = resources.backend.context
        size = plain_size = len(self._build("").tokens)
        self._turns = demonstrations.demonstrations(plan.questions) if settings.show_schema and not examples else []
        shown_size = len(self._demonstrated("").tokens) if self._turns else size
        if shown_size <= min(size + context // 4, context // 2):
            size = shown_size
        else:
            self._turns = []
        self._has_items = any(each.lists_objects for each in plan.questions)
        shows_items = any(map(demonstrations.parts_lines, plan.questions)) and settings.show_schema and not examples
        self._item_turns = demonstrations.ITEMS if shows_items else []
        if self._item_turns and (shown_size := len(self._with_items("").tokens)) <= min(
            plain_size + context // 8, context // 2
        ):
            size = max(size, shown_size)
        else:
            self._item_turns = []
        room = context - size
        shown = [self._shown(text, value, room // 4) for text, value in examples]
        self._examples = ExampleChooser(shown, resources.tokenizer.count, room // 2, resources.maximum_context)
        self.check = NameCheck(resources, plan.questions, has_examples=bool(examples))
        self.checks_judgements = not examples
        """Examples teach the model when to write null."""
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
        calls = {each: judging_call(resources, each, settings) for each in self.plan.questions}
        self.judges = {question: call for question, call in calls.items() if call}

    def cut(self, source: str, part: Span) -> list[Span]:
        """A larger model keeps track of more text. A list of objects is several times as long as its text."""
        scale = 1.0 if self._has_items else max(self.resources.backend.facts.width / _USUAL_WIDTH, 1.0)
        spans = windows.cut(source[part.start : part.end], self._window_room, self.resources.tokenizer.count, scale)
        return [Span(part.start + each.start, part.start + each.end) for each in spans]

    def prompt(self, window: Window, *, is_quoted: bool) -> Prompt:
        """All quoted questions share one, and all others another, so the model reads a window at most twice."""
        # The solved texts are whole ones. After them, a model fills its fields from a part that does not have them.
        if self._turns and is_quoted and not window.is_part:
            return self._demonstrated(window.text)
        return self._with_items(window.text) if self._item_turns else self._build(self._examples.before(window.text))

    def guide(self, question: FieldQuestion, window: Window) -> QuoteGuide | None:
        return None if question.slot.freeform else QuoteGuide(question, self.plan.slot, window, self._table)

    def sampling(self, question: FieldQuestion, guide: QuoteGuide | None, prompt: Prompt, seed: int) -> Sampling:
        return Sampling(SequenceState(replace(self._setups[question].request(prompt), seed=seed)), guide=guide)

    def _demonstrated(self, text: str) -> Prompt:
        settings = self.settings
        return self.resources.prompts.build(
            [*self._turns, demonstrations.request(settings.system, self.plan.shape, text)],
            opening=str(demonstrations.request(settings.system, self.plan.shape, "")["content"]),
            system=demonstrations.SYSTEM,
            think=settings.think or False,
            variables=settings.template_variables,
        )

    def _with_items(self, text: str) -> Prompt:
        return self._build([*self._item_turns, {"role": "user", "content": text}])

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
        return shown_example(text, value, self.plan.slot, parts, self._value_reader(text))
