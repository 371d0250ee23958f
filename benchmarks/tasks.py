"""Generated tasks with known answers, for the benchmarks that run a model."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

FIRST_NAMES = ["Maria", "James", "Priya", "Tomas", "Aiko", "Omar", "Elena", "Kofi", "Hannah", "Diego", "Ingrid", "Wei"]
LAST_NAMES = ["Lopez", "Carter", "Sharma", "Novak", "Tanaka", "Haddad", "Petrova", "Mensah", "Fischer", "Silva", "Berg"]
CITIES = ["Lisbon", "Chicago", "Mumbai", "Prague", "Osaka", "Cairo", "San Diego", "Accra", "Hamburg", "New York"]
PRODUCTS = ["desk lamp", "water bottle", "office chair", "coffee grinder", "yoga mat", "backpack", "keyboard", "kettle"]
TOOLS = ["saw", "drill", "clamp", "hammer", "chisel", "ladder", "wrench", "shovel"]
ORDER_FORMS = [
    "Hi, this is {customer}. Please send {quantity} x {product} at ${unit_price} each to {city}, {shipping} shipping.",
    "{customer} from {city} ordered the {product}: {quantity} units, ${unit_price} apiece, {shipping} delivery.",
    "New order ({shipping}): {product}, quantity {quantity}, unit price ${unit_price}. Ship to {customer} in {city}.",
]
REVIEWS = {
    "positive": ["I love this {}.", "The {} works perfectly.", "Best {} I have ever owned!", "A superb {}, well made."],
    "negative": ["I hate this {}.", "The {} broke in a day.", "Worst {} I have ever owned!", "A flimsy, useless {}."],
}
TOPICS = {
    "billing": ["I was charged twice for the {}.", "The invoice for my {} shows the wrong amount."],
    "delivery": ["My {} has still not arrived.", "The courier left my {} at the wrong house."],
    "repair": ["My {} is broken, can you fix it?", "The {} stopped working and needs mending."],
}


def record(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


ORDER = record(
    customer={"type": "string"},
    product={"type": "string"},
    quantity={"type": "integer"},
    unit_price={"type": "number"},
    city={"type": "string"},
    shipping={"enum": ["standard", "express"]},
)


@dataclass(frozen=True)
class Task:
    make: Callable[[random.Random], tuple[str, Any]]
    """A prompt and its right answer."""
    kind: str
    source: Any

    def cases(self, count: int, seed: int = 0) -> list[tuple[str, Any]]:
        generator = random.Random(seed)
        return [self.make(generator) for _ in range(count)]

    def constraint(self, **options: Any) -> Any:
        import localgen

        return getattr(localgen, self.kind)(self.source, **options)


def share_right(found: Any, expected: Any) -> float:
    """The share of a record's fields that are right, or else 0 or 1. Letter case does not count."""
    if isinstance(expected, dict):
        found = found if isinstance(found, dict) else {}
        return sum(share_right(found.get(key), value) for key, value in expected.items()) / len(expected)
    return float(found == expected or str(found).lower() == str(expected).lower())


def _name(generator: random.Random) -> str:
    return f"{generator.choice(FIRST_NAMES)} {generator.choice(LAST_NAMES)}"


def _order(generator: random.Random) -> tuple[str, Any]:
    order = {
        "customer": _name(generator),
        "product": generator.choice(PRODUCTS),
        "quantity": generator.randint(2, 40),
        "unit_price": float(f"{generator.randint(5, 150)}.{generator.choice([25, 49, 75, 95, 99])}"),
        "city": generator.choice(CITIES),
        "shipping": generator.choice(["standard", "express"]),
    }
    return generator.choice(ORDER_FORMS).format(**order), order


def _tools(generator: random.Random) -> tuple[str, Any]:
    tools = generator.sample(TOOLS, generator.randint(2, 4))
    return f"List the tools: {', '.join(tools)}", [{"tool": tool} for tool in tools]


def _review(generator: random.Random) -> tuple[str, Any]:
    label = generator.choice(sorted(REVIEWS))
    review = generator.choice(REVIEWS[label]).format(generator.choice(PRODUCTS))
    return generator.choice(["What is the sentiment of this review?\n\n{}", "Review: {}\nSentiment?"]).format(
        review
    ), label


def _topic(generator: random.Random) -> tuple[str, Any]:
    label = generator.choice(sorted(TOPICS))
    return f"{generator.choice(TOPICS[label]).format(generator.choice(PRODUCTS))}\n\nWhat is this message about?", label


def _ticket(generator: random.Random) -> tuple[str, Any]:
    code = f"{''.join(generator.sample('ABCDEFGHKMNPRSTX', 2))}-{generator.randint(1000, 9999)}"
    text = f"{_name(generator)} called on line {generator.randint(10, 99)} about ticket {code}, which is still open."
    return f"{text}\n\nWhat is the ticket code?", code


def _trip(generator: random.Random) -> tuple[str, Any]:
    start, end = generator.sample(CITIES, 2)
    form = generator.choice(["{0} flies from {1} to {2}.", "{0} lands in {2} after leaving {1}."])
    return f"{form.format(_name(generator), start, end)}\n\nGive the route.", f"{start} -> {end}"


def _sum(generator: random.Random) -> tuple[str, Any]:
    had, bought, gave = generator.randint(11, 40), generator.randint(3, 20), generator.randint(2, 9)
    text = f"{generator.choice(FIRST_NAMES)} has {had} pens, buys {bought} more and gives away {gave}."
    return f"{text} How many are left?", {"answer": had + bought - gave}


TASKS = {
    "orders": Task(_order, "json_schema", ORDER),
    "lists": Task(_tools, "json_schema", {"type": "array", "items": record(tool={"type": "string"})}),
    "sums": Task(_sum, "json_schema", record(answer={"type": "integer"})),
    "sentiment": Task(_review, "choice", list(REVIEWS)),
    "topics": Task(_topic, "choice", sorted(TOPICS)),
    "codes": Task(_ticket, "regex", r"[A-Z]{2}-\d{4}"),
    "routes": Task(_trip, "grammar", 'root ::= city " -> " city\ncity ::= [A-Z] [a-z]+ (" " [A-Z] [a-z]+)?'),
}
