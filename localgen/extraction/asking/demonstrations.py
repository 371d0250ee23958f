"""Solved extractions that go before a text which has no examples of its own.

Told only to quote, a model translates, tidies, and fills what is absent. These show it, in several scripts, that values
are copied and that null is an ordinary answer. Their keys are out of order, since each field is asked for as the first.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from localgen.extraction.questions import FieldQuestion
from localgen.prompting.messages import Message

SYSTEM = (
    "Copy each value from the text, word for word and in the text's own language. "
    "Use null for a field that the text does not mention."
)


class Demonstration(NamedTuple):
    shape: str
    text: str
    answer: dict[str, Any]


def _optional(*keys: str) -> str:
    return "{" + ", ".join(f'"{key}": string | null' for key in keys) + "}"


def _lists(*keys: str) -> str:
    return "{" + ", ".join(f'"{key}": [string, ...]' for key in keys) + "}"


_STRINGS = [
    Demonstration(
        _optional("guest", "hotel", "nights", "price"),
        "Mr Okoro stayed two nights at the Old Mill Inn.",
        {"price": None, "hotel": "Old Mill Inn", "guest": "Mr Okoro", "nights": "two"},
    ),
    Demonstration(
        _optional("animal", "owner", "colour", "age"),
        "邻居家的小猫是灰色的",
        {"colour": "灰色", "age": None, "animal": "小猫", "owner": "邻居"},
    ),
    Demonstration(
        _optional("tool", "material", "deadline"),
        "Wo ist eigentlich mein Schlüssel?",
        {"deadline": None, "tool": None, "material": None},
    ),
    Demonstration(
        _optional("vehicle", "fault", "driver"),
        "سيارتي لا تعمل بسبب البطارية",
        {"fault": "البطارية", "driver": None, "vehicle": "سيارتي"},
    ),
    Demonstration(
        _optional("sport", "team", "score"),
        "ce soir on regarde le rugby chez moi",
        {"team": None, "sport": "rugby", "score": None},
    ),
]
_TYPED = [
    Demonstration(
        '{"speed": string | null (number), "first_trip": string | null (date)}',
        "The ferry has 240 seats and made its first trip on 2 June 1998.",
        {"first_trip": "2 June 1998", "speed": None},
    ),
    Demonstration(
        '{"entry_fee": string | null (number), "prize": string | null (number), "race_day": string | null (date)}',
        "Maratona di Pisa, 9 maggio 2021\nPremio: 1.250,00 €\nIscritti: 312",
        {"prize": "1.250,00 €", "entry_fee": None, "race_day": "9 maggio 2021"},
    ),
]
_LISTS = [
    Demonstration(
        _lists("birds", "rivers", "ships"),
        "We saw herons and a kingfisher along the Danube, but no swans.",
        {"ships": [], "birds": ["herons", "kingfisher"], "rivers": ["Danube"]},
    ),
    Demonstration(
        _lists("painters", "museums", "films"),
        "Im Prado in Madrid hängen Werke von Goya, El Greco und Tizian.",
        {"painters": ["Goya", "El Greco", "Tizian"], "films": [], "museums": ["Prado"]},
    ),
    Demonstration(
        _lists("fruits", "drinks", "sports"),
        "我买了苹果和香蕉，没买牛奶。",
        {"drinks": [], "fruits": ["苹果", "香蕉"], "sports": []},
    ),
]
_SUPPLIES = [("4", "boxes", "wood screws"), ("2", None, "ladders"), ("1", "roll", "tape")]
ITEMS: list[Message] = [
    {
        "role": "user",
        "content": "Fields: supplies [{count, packaging, article}]\n\n"
        "4 boxes wood screws, zinc plated\n2 used ladders\n1 roll of tape (blue)",
    },
    {
        "role": "assistant",
        "content": json.dumps({"supplies": [{"count": a, "packaging": b, "article": c} for a, b, c in _SUPPLIES]}),
    },
]
"""For a list of objects, after the caller's own instructions. It shows how a line is parted; more turns did harm."""
_KINDS: list[tuple[list[Demonstration], Callable[[FieldQuestion], bool]]] = [
    (_STRINGS, lambda asked: not asked.is_list),
    (_TYPED, lambda asked: asked.slot.kind is not None),
    (_LISTS, lambda asked: asked.is_list),
]


def parts_lines(question: FieldQuestion) -> bool:
    """Whether its items have so many fields of words that a model runs them together. Others lose by `ITEMS`."""
    items = question.slot.items if question.is_list else None
    return items is not None and sum(each.quoted and not each.kind for each in items.properties.values()) > 2


def request(instructions: str | None, shape: str, text: str) -> Message:
    """The text comes last, so that all texts of a call share what stands before it."""
    return {"role": "user", "content": "\n".join(filter(None, [instructions, shape])) + f"\n\nText: {text}"}


def demonstrations(questions: Iterable[FieldQuestion]) -> list[Message]:
    """The turns for the quoted ones. Judgements are better without."""
    asked, turns = [each for each in questions if each.is_quoted], list[Message]()
    for shown, suits in _KINDS:
        for shape, text, answer in shown if any(map(suits, asked)) else ():
            reply = json.dumps(answer, ensure_ascii=False)
            turns += [request(None, shape, text), {"role": "assistant", "content": reply}]
    return turns
