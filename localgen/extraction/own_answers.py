"""The model's own answer about a text: asked for once, and then recalled for each new fit."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from localgen.decoding.results import Token
from localgen.extraction.asking.asker import Asker
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Pass, Rounds
from localgen.extraction.slots import Slot
from localgen.extraction.spans import Span
from localgen.learning.kept import Kept


class OwnAnswer(Pass):
    """Stands in for an `Asker` of all the questions, which `ask` makes if the text has not been asked yet."""

    def __init__(self, kept: Kept, text: str, questions: Sequence[FieldQuestion], ask: Callable[[], Asker]) -> None:
        self._kept, self._text, self._questions = kept, text, questions
        self._asker = asker = None if text in kept.own_answers else ask()
        super().__init__(asker.window_count if asker else 0, None)
        self.tokens: list[Token] = asker.tokens if asker else []
        self.reasoning = ""
        self._record: dict[str, Any] = {} if asker else json.loads(kept.own_answers[text])

    @property
    def is_shortened(self) -> bool:
        return bool(self._record["shortened"])

    def trees(self) -> dict[FieldQuestion, Tree]:
        trees = zip(self._questions, self._record["trees"], strict=True)
        return {question: _tree(plain, question.slot) for question, plain in trees}

    def warnings(self, question: FieldQuestion) -> Iterator[str]:
        yield from self._record["warnings"][self._questions.index(question)]

    def _in_order(self) -> Iterator[Rounds[None] | None]:
        if (asker := self._asker) is None:
            return
        while not asker.is_done:
            yield asker.next_window()
            self.windows_read = asker.windows_read
        self.usage, self.prompt, self.reasoning = asker.usage, asker.prompt, asker.reasoning
        self.is_cancelled = asker.is_cancelled
        if not self.is_cancelled:
            trees = asker.trees()
            self._record = {
                "trees": [_plain(trees[each]) for each in self._questions],
                "warnings": [list(asker.warnings(each)) for each in self._questions],
                "shortened": asker.is_shortened,
            }
            self._kept.own_answers[self._text] = json.dumps(self._record)


def _plain(tree: Tree) -> Any:
    if isinstance(tree, Finding):
        facts = {name: getattr(tree, name) for name in ("json", "score", "places", "span", "warning", "is_free")}
        return facts | {"rivals": _plain(list[Tree](tree.rivals))}
    if isinstance(tree, dict):
        return {"members": {key: _plain(each) for key, each in tree.items()}}
    return None if tree is None else list(map(_plain, tree))


def _tree(plain: Any, slot: Slot) -> Any:
    if not isinstance(plain, dict):
        return plain and [_tree(each, slot.child(index) or slot) for index, each in enumerate(plain)]
    if "members" in plain:
        return {key: _tree(each, slot.child(key) or slot) for key, each in plain["members"].items()}
    places, span = [Span(*each) for each in plain["places"]], plain["span"] and Span(*plain["span"])
    rivals = [_tree(each, slot) for each in plain["rivals"]]
    return Finding(
        plain["json"], plain["score"], places, span, plain["warning"], span and slot, rivals, plain["is_free"]
    )
