"""What the model has made of some texts, kept so that other examples need no second reading of them."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")

_OVERHEAD = 500  # Bytes of Python's own, for each entry.


class Kept:
    """For one task on one model, and one call at a time. A call that has it shows no examples in its prompts."""

    def __init__(self, most_bytes: int) -> None:
        self.own_answers: dict[str, str] = {}
        """By text, as JSON: what the model extracts when it is asked with no examples."""
        self.doubts: dict[str, float] = {}
        """By text: about how many of its values the latest tagger has wrong, by its own reckoning."""
        self.size, self._most = 0, most_bytes
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        return self._entries.get(key, (None,))[0]

    def put(self, key: Hashable, value: T, size: int, *, is_example: bool = False) -> T:
        """Texts are gone through in one order again and again, so dropping the oldest would leave none of use."""
        self.size += size + _OVERHEAD - self._entries.pop(key, (None, 0))[1]
        self._entries[key] = value, size + _OVERHEAD
        self._entries.move_to_end(key, last=not is_example)
        while self.size > self._most:
            self.size -= self._entries.popitem()[1][1]
        return value

    def made(self, key: Hashable, make: Callable[[], T], size: int = 0) -> T:
        found: T | None = self.get(key)
        return self.put(key, make(), size) if found is None else found


def without_kept(options: Mapping[str, Any]) -> tuple[Kept | None, Mapping[str, Any]]:
    return options.get("kept"), {name: value for name, value in options.items() if name != "kept"}
