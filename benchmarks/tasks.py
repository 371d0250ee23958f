"""Generated orders and receipts with known answers, for the benchmarks of speed."""

import random
from typing import Any

FIRST_NAMES = ["Maria", "James", "Priya", "Tomas", "Aiko", "Omar", "Elena", "Kofi", "Hannah", "Diego", "Ingrid", "Wei"]
LAST_NAMES = ["Lopez", "Carter", "Sharma", "Novak", "Tanaka", "Haddad", "Petrova", "Mensah", "Fischer", "Silva", "Berg"]
CITIES = ["Lisbon", "Chicago", "Mumbai", "Prague", "Osaka", "Cairo", "San Diego", "Accra", "Hamburg", "New York"]
PRODUCTS = ["desk lamp", "water bottle", "office chair", "coffee grinder", "yoga mat", "backpack", "keyboard", "kettle"]
ORDER_FORMS = [
    "Hi, this is {customer}. Please send {quantity} x {product} at ${unit_price} each to {city}, {shipping} shipping.",
    "{customer} from {city} ordered the {product}: {quantity} units, ${unit_price} apiece, {shipping} delivery.",
    "New order ({shipping}): {product}, quantity {quantity}, unit price ${unit_price}. Ship to {customer} in {city}.",
]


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
RECEIPT = record(shop={"type": "string"}, date={"type": "string"}, total={"type": "number"})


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


def order_cases(count: int, seed: int) -> list[tuple[str, Any]]:
    """Messages with their right answers."""
    generator = random.Random(seed)
    return [_order(generator) for _ in range(count)]


def _receipt(generator: random.Random) -> tuple[str, Any]:
    shop = f"{generator.choice(LAST_NAMES)} {generator.choice(['Stores', 'Trading', 'Home Goods', 'Market'])}"
    date = f"{generator.randint(13, 28)}/{generator.randint(1, 12):02}/{generator.randint(2019, 2025)}"
    lines, cents = [shop, f"{generator.randint(1, 200)} Station Road, {generator.choice(CITIES)}", f"Date: {date}"], 0
    for _ in range(generator.randint(22, 42)):
        count, price = generator.randint(1, 3), generator.randint(99, 1500)
        lines.append(f"{count} x {generator.choice(PRODUCTS)} @ {price / 100:.2f} = {count * price / 100:.2f}")
        cents += count * price
    lines += [f"Total: {cents / 100:.2f}", f"Served by {_name(generator)}. Thank you!"]
    return "\n".join(lines), {"shop": shop, "date": date, "total": cents / 100}


def receipt_cases(count: int, seed: int) -> list[tuple[str, Any]]:
    """Texts of 300 to 600 tokens, with their right answers."""
    generator = random.Random(seed)
    return [_receipt(generator) for _ in range(count)]
