"""The latest output items of /v1/responses, which some clients send back only by their ids."""

import json
from typing import Any

MOST_CHARACTERS = 16 * 2**20


class RecentItems:
    """In memory only, and the oldest give way. One thread may add while others find."""

    def __init__(self) -> None:
        self._items: dict[str, str] = {}
        self._characters = 0

    def add(self, item: dict[str, Any]) -> None:
        self._items[item["id"]] = text = json.dumps(item, ensure_ascii=False)
        self._characters += len(text)
        while self._characters > MOST_CHARACTERS:
            self._characters -= len(self._items.pop(next(iter(self._items))))

    def find(self, item_id: str) -> str | None:
        """The item, as JSON."""
        return self._items.get(item_id)
