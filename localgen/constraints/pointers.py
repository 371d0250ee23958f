"""JSON Pointers (RFC 6901)."""

from collections.abc import Iterable


def pointer(path: Iterable[str | int], below: str = "") -> str:
    for step in path:
        below += "/" + str(step).replace("~", "~0").replace("/", "~1")
    return below


def pointer_steps(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
