"""Shows an example as the model is to answer: with quotes from the example's own text."""

import json
import random
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from localgen.extraction.slots import Slot
from localgen.extraction.spans import Span, single_spaced
from localgen.values import ValueReader

_MOST_SHOWN_WITH_NULLS = 6  # Fields.


def shown_example(text: str, value: Any, slot: Slot, windows: list[Span], values: ValueReader) -> tuple[str, str]:
    """A long text is cut down to the window that holds most of its values, and the other values become null."""
    best = None
    for window in windows:
        speller = _Speller(text, window, values, is_whole=len(windows) == 1)
        answer = speller.spell(value, slot)
        if slot.is_record and answer and len(answer) > _MOST_SHOWN_WITH_NULLS:
            answer = _without_nulls(answer, slot, text)
        if best is None or speller.found > best[0]:
            best = speller.found, text[window.start : window.end], json.dumps(answer, ensure_ascii=False)
    assert best is not None
    return best[1:]


def _without_nulls(answer: dict[str, Any], slot: Slot, text: str) -> dict[str, Any]:
    """Much shorter, and as instructive. The keys are shuffled, since each is asked for as the first."""
    members = [(key, value) for key, value in answer.items() if value is not None or not slot.properties[key].quoted]
    random.Random(text).shuffle(members)
    return dict(members)


class _Speller:
    def __init__(self, source: str, window: Span, values: ValueReader, *, is_whole: bool) -> None:
        self.found = 0
        self._source, self._window, self._values, self._is_whole = source, window, values, is_whole

    def spell(self, value: Any, slot: Slot | None) -> Any:
        if value is None or slot is None or slot.freeform or value in slot.options:
            return value
        if isinstance(value, dict):
            return {key: self.spell(value.get(key), slot.child(key)) for key in slot.properties or value}
        if isinstance(value, list):
            items = [self.spell(item, slot.child(index)) for index, item in enumerate(value)]
            return items if slot.first_items else [item for item in items if item is not None]
        quote = self._read_as(value, slot.unlisted) if slot.kind else self._written_as(str(value))
        self.found += quote is not None
        return single_spaced(quote) if quote else str(value) if self._is_whole else None

    def _written_as(self, value: str) -> str | None:
        pattern = re.compile(r"\s+".join(map(re.escape, value.split())), re.IGNORECASE)
        found = pattern.search(self._source, *self._window)
        return None if found is None else value if value in self._source else found[0]

    def _read_as(self, value: Any, slot: Slot) -> str | None:
        for (start, end), reading in self._values.readings(slot, *self._window):
            if _plain(json.loads(reading.json or "null")) == _plain(value):
                return self._source[start:end]
        return None


def _plain(value: Any) -> object:
    try:
        return Decimal(str(value))
    except InvalidOperation:
        return value
