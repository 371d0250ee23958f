"""Which forced tokens are checked, and which tokens a later conflict can be blamed on."""

import re

from localgen.decoding.path import OpenPath, Position
from localgen.decoding.place import Place

OPEN_CHOICES = 6
_OPEN_TOKENS = 24
_CHECKED_FORCED = 6
_NUMBER_AND_COMMA = re.compile(rb"-?\d+,")


def after_number_and_comma(place: Place) -> bool:
    """The comma may have been meant as part of the number, as in 1,250."""
    in_object = place.mode == "between" and place.container is not None and not place.container.is_array
    return (
        in_object
        and place.text[place.start - 1] != ord('"')
        and bool(_NUMBER_AND_COMMA.fullmatch(place.text, place.start))
    )


def after_stray_quote(place: Place) -> bool:
    """The quotation mark that has just closed a string may have been meant to open or close a quotation in it."""
    value = place.text[place.start :]
    is_string = place.mode == "between" and place.text[place.start - 1 : place.start] == b'"' and value.endswith(b'"')
    return is_string and (value.endswith(b' "') or value.count(b'\\"') % 2 == 1)


def needs_check(position: Position, following: bytes) -> bool:
    """Whether forced text, or a forced end, goes on with a value that the model has just had a say in.

    It may have meant something else: `G` for Germany, where the only option that starts so is GB.
    """
    place, chosen = position.place, position.known.start
    if chosen is None or position.known_index >= _CHECKED_FORCED:
        return False
    if place.mode == "between":
        return position.known_index == 0 and (after_number_and_comma(place) or after_stray_quote(place))
    if (chosen.mode, chosen.start) != (place.mode, place.start) or not chosen.value:
        return False
    if place.text[-1:].isalpha():
        is_literal = place.is_json and place.mode == "bare"
        if is_literal or (position.known.from_list and following[:1] in (b"", b'"')):
            return False
    return position.known_index == 0 or place.quoted or following.lstrip()[:1].isalpha()


def open_choices(path: OpenPath) -> list[Position]:
    """The latest positions of the value that is being written, oldest first.

    An earlier value is never blamed, nor is the choice between a string and null: dodging a conflict is no cure.
    """
    last = path.last
    place, found = last.place, []
    if place.mode != "between" or after_number_and_comma(place):
        following = last
        for position in list(path.positions)[-2 : -2 - _OPEN_TOKENS : -1]:
            if following.offset <= place.start or last.choices_before - position.choices_before > OPEN_CHOICES:
                break
            if position.is_choice and (position.place.quoted or not place.quoted):
                found.append(position)
            following = position
    return found[::-1]
