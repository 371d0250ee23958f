"""The labels of a call: what each means, and the ways in which a model may spell it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from localgen.constraints import choice
from localgen.errors import ConstraintError, GenerationError
from localgen.learning.blend import Kind

_LONGEST_SYNONYM = 30  # Characters. A description this short may be the answer itself: {"DE": "Germany"}.


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    """Sorted, so that the order in which they were given can have no effect. The label for "none" is not here."""
    descriptions: tuple[str, ...]
    none: str | None
    multiple: bool

    @cached_property
    def meanings(self) -> list[str]:
        """Each label in plain words. A code such as "Q1" says nothing beside its description."""
        return [
            f"{_in_words(name)}: {text}" if text and _is_wordy(name) else text or _in_words(name)
            for name, text in zip(self.names, self.descriptions, strict=True)
        ]

    @property
    def kind(self) -> Kind:
        return "any number" if self.multiple else "one" if self.none is None else "one or none"

    @property
    def are_yes_and_no(self) -> bool:
        """These name no topic, and a text with no content is not neutral between them."""
        names = {name.lower() for name in self.names}
        is_choice = len(names) <= 3 and not self.multiple  # The third may be "maybe".
        return is_choice and (names >= {"no", "yes"} or names >= {"false", "true"})

    def spellings(self) -> list[list[str]]:
        """For each label, the answers that mean it and no other."""
        found = []
        for name, description in zip(self.names, self.descriptions, strict=True):
            forms = filter(None, (name, _in_words(name), description if len(description) <= _LONGEST_SYNONYM else ""))
            found.append({name}.union(*({form, form[0].upper() + form[1:], form.lower()} for form in forms)))
        owners: dict[str, str | None] = {}
        for name, forms_found in zip(self.names, found, strict=True):
            owners |= {form: None if form in owners else name for form in forms_found}
        owners |= {name: name for name in self.names}
        return [
            sorted(form for form in each if owners[form] == name) for name, each in zip(self.names, found, strict=True)
        ]

    def listing(self) -> str:
        lines = (
            f"- {name}: {text}" if text else f"- {name}"
            for name, text in zip(self.names, self.descriptions, strict=True)
        )
        return "\n".join(["Answer with the option that fits best:", *lines])


def read_labels(options: Iterable[str], none: str | None, multiple: bool) -> tuple[Labels, tuple[str, ...]]:
    """Also returns the keys of an answer, in their order."""
    given = choice(options).choices or ()
    if not isinstance(multiple, bool | np.bool_):
        raise GenerationError(f"multiple must be True or False, not {multiple!r:.40}", option="multiple")
    if not isinstance(none, str | None):
        raise GenerationError(f'none must be the name of a label, such as "other", not {none!r:.40}', option="none")
    if multiple and none is not None:
        raise GenerationError("with multiple, no label need apply, so leave out none", option="none")
    names = tuple(sorted(set(given) - {none}))
    if not names:
        raise ConstraintError(f"there must be another option than {none!r}, which means none of them")
    descriptions = [options[name] if isinstance(options, Mapping) else None for name in names]
    # A mapping may also lead from labels to the caller's own codes or handlers.
    texts = tuple(" ".join(each.split()) if isinstance(each, str) else "" for each in descriptions)
    return Labels(names, texts, none, bool(multiple)), given if none is None or none in given else (*given, none)


def _in_words(name: str) -> str:
    """For `card_lost`, `CardLost` and `CARD_LOST`, "card lost"."""
    spaced = re.sub(r"(?<=[^\W_])_+(?=[^\W_])|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)
    is_identifier = " " not in name and (spaced != name or (name.isupper() and len(name) > 3))
    return spaced.lower() if is_identifier else name


def _is_wordy(name: str) -> bool:
    return not name.isascii() or (re.search("[A-Za-z]{3}", name) is not None and not re.search(r"\d", name))
