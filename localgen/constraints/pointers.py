"""JSON Pointers (RFC 6901)."""

from collections.abc import Iterable


def pointer(path: Iterable[str | int], below: str = "") -> str:
    return below + "".join(["/" + str(step).replace("~", "~0").replace("/", "~1") for step in path])


def pointer_steps(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
