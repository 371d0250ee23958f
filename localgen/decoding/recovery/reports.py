"""The warnings of an answer."""

import json

from localgen.decoding.path import Position
from localgen.decoding.place import Place
from localgen.decoding.text_buffer import TextBuffer

_SHOWN_BYTES = 40


def shown(text: bytes) -> str:
    return ("…" if len(text) > _SHOWN_BYTES else "") + text[-_SHOWN_BYTES:].decode(errors="ignore")


def refused(action: str) -> str:
    return f"the model wanted to {action}, which the constraint does not allow"


def overruled(place: Place, wanted: bytes) -> tuple[str, str]:
    text = json.dumps(shown(wanted.rstrip()) + "…", ensure_ascii=False)
    return place.pointer, refused(f"write {text}")


def report(position: Position, output: TextBuffer) -> None:
    """For a position whose token is final. A value gets one warning at most."""
    note = position.note
    if note.warning and note.diverts(position.token):
        pointer, problem = note.warning
        output.warnings.setdefault(pointer, f"{pointer or 'the answer'}: {problem}")
    if note.cost and position.place.mode == "bare" and output.logprobs:
        output.logprobs[-1] -= note.cost  # The token that cuts a number short is not part of it.
