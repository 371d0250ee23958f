"""Keys come in the schema's order, so a model that starts with a later key cannot return to an optional one."""

import json
from collections.abc import Iterator
from typing import Any

from localgen.decoding.place import Container


class KeyOrders:
    """The order of keys in each object of a schema that has an optional key before another."""

    def __init__(self, schema: Any) -> None:
        self._orders = [
            [json.dumps(key, ensure_ascii=False)[1:-1].encode(errors="replace") for key in keys]
            for keys in _orders(schema)
        ]

    def skipped(self, container: Container | None) -> dict[bytes, int]:
        """Each key that has been passed over, and the offset of the key that stands in its place."""
        if not self._orders or container is None or container.is_array or not container.members:
            return {}
        written = {member.text for member in container.members}
        skipped: dict[bytes, int] = {}
        for order in self._orders:
            if written.issubset(order):
                for member in reversed(container.members):
                    skipped |= {key: member.offset for key in order[: order.index(member.text)] if key not in written}
        return skipped


def _orders(schema: Any) -> Iterator[list[str]]:
    unread = [schema]
    while unread:
        part = unread.pop()
        if isinstance(part, dict):
            properties, required = part.get("properties"), part.get("required")
            required = required if isinstance(required, list) else []
            if isinstance(properties, dict) and any(key not in required for key in list(properties)[:-1]):
                yield list(properties)
            unread += part.values()
        elif isinstance(part, list):
            unread += part
