"""Says what a conflict means, from the text that the model wanted. It changes nothing."""

import enum
import re

from localgen.decoding.place import Container, Place
from localgen.decoding.recovery.respelling import Respeller
from localgen.decoding.recovery.rollouts import Rollout
from localgen.decoding.recovery.scope import after_stray_quote

_MORE_OF_A_NUMBER = re.compile(rb"\W\d| ?(hundred|thousand|[mb]illion)")
_NEXT_WORD = re.compile(rb" ?[\w\x80-\xff]")
_NO_ITEM = re.compile(rb"null|None|\.")
_LEAST_OF_A_REPEAT = 5  # Bytes.


class Conflict(enum.Enum):
    SPELLING = enum.auto()
    """An allowed text means the same: ` "Yes"` for `yes`."""
    PREAMBLE = enum.auto()
    """The model would begin with something else than the answer: `The answer is`."""
    VALUE_OVER = enum.auto()
    """The value is whole, and what would follow is no part of it: `30 metres`, or a key that the schema lacks."""
    VALUE_CUT = enum.auto()
    """The value may end here, but the model's goes on: `19.99` for an integer."""
    TEXT_TOO_LONG = enum.auto()
    STRAY_QUOTE = enum.auto()
    """A quotation mark inside a string has closed it."""
    LIST_SIZE = enum.auto()
    REPEATED_ITEM = enum.auto()
    UNOPENED_ITEM = enum.auto()
    """An item lacks its opening mark, `[red`, so that all the mask has to offer is to end the list."""
    OTHER_TYPE = enum.auto()
    """No value of the kind is allowed: `null` for a string, `-5` above a minimum of 0."""
    INSIDE_A_STRING = enum.auto()
    """One token would open a string and go wrong in it. Only once inside can the model think again."""
    DEAD_END = enum.auto()
    """The value cannot go on as the model wants, nor end here: `04.` for a date."""


def classify(rollout: Rollout, respeller: Respeller) -> Conflict:
    place, matcher, refused, altered = rollout.followed
    if not refused:
        unfinished = (
            rollout.ends and place.value and not rollout.progresses and not respeller.can_end_value(place, matcher)
        )
        return Conflict.DEAD_END if unfinished else Conflict.SPELLING
    if (
        not rollout.place.text
        and not rollout.is_number
        and (not rollout.progresses or (altered and _NEXT_WORD.match(refused)))
    ):
        return Conflict.PREAMBLE
    if repeated_in(rollout) is not None:
        return Conflict.REPEATED_ITEM
    if rollout.place.mode == "between" and altered and _NEXT_WORD.match(refused) and place.mode == "bare":
        return Conflict.OTHER_TYPE  # `"the end"` does not spell `true`, though it starts so.
    if place.quoted:
        if rollout.place.mode == "between":
            return Conflict.INSIDE_A_STRING
        is_full = place.mode == "string" and matcher.forced_bytes().startswith(b'"')
        return Conflict.TEXT_TOO_LONG if is_full and b" " in place.value else Conflict.DEAD_END
    if place.mode == "bare":
        return _in_bare_value(rollout, respeller)
    return _between_values(rollout)


def _in_bare_value(rollout: Rollout, respeller: Respeller) -> Conflict:
    place, matcher, refused, _ = rollout.followed
    if place.is_json and place.value.endswith(b".") and refused[:1].isdigit():
        return Conflict.VALUE_CUT  # An integer that may be spelled 22.0 cannot be 22.8.
    if refused[:1].isalnum() or refused[0] > 0x7F or not respeller.can_end_value(place, matcher):
        return Conflict.DEAD_END
    if place.value[-1:].isdigit() and _MORE_OF_A_NUMBER.match(refused):
        return Conflict.VALUE_CUT if place.is_json or refused.startswith(b".") else Conflict.DEAD_END
    if matcher.must_finish and b" " in place.value and re.match(rb" \w", refused):
        return Conflict.VALUE_CUT
    return Conflict.LIST_SIZE if _is_list_mark(place, refused) else Conflict.VALUE_OVER


def _between_values(rollout: Rollout) -> Conflict:
    place, _, refused, _ = rollout.followed
    if not rollout.progresses and rollout.number_start < len(place.text):
        return Conflict.VALUE_CUT  # The comma was meant as part of the number.
    if not rollout.progresses and after_stray_quote(place) and _NEXT_WORD.match(refused):
        return Conflict.STRAY_QUOTE
    if _is_list_mark(place, refused):
        return Conflict.LIST_SIZE
    container = place.container
    if (container and container.expects_key) or place.text.rstrip()[-1:] not in b":[," or refused[:1] in b",]}":
        return Conflict.VALUE_OVER
    if container and container.is_array and not rollout.is_number and not _NO_ITEM.match(refused):
        return Conflict.UNOPENED_ITEM
    return Conflict.OTHER_TYPE


def _is_list_mark(place: Place, refused: bytes) -> bool:
    return place.container is not None and place.container.is_array and refused[:1] in b",]"


def repeated_in(rollout: Rollout) -> Container | None:
    """The array, which must have `uniqueItems`, of which the model wants to write an item again."""
    place, _, refused, _ = rollout.followed
    for array in place.containers():
        allowed = place.text[array.separator + 1 :].lstrip()
        item = allowed + refused
        for earlier, _ in array.members if array.is_array else ():
            enough = len(item) >= min(len(earlier) - 1, _LEAST_OF_A_REPEAT) and len(allowed) < len(earlier)
            if enough and earlier.startswith(item[: len(earlier)]):
                return array
    return None
