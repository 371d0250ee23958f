"""Everyday prompts with their schemas and right answers, written and labelled by a model."""

from typing import Any, NamedTuple

from everyday_checks import about, any_order, exactly, facts, mapping, one_of, phrases, sentence


class Case(NamedTuple):
    prompt: str
    schema: dict[str, Any]
    expected: Any
    """For `everyday_checks.matches`."""


def record(*optional: str, **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [key for key in properties if key not in optional]}


def array(items: Any, **limits: Any) -> dict[str, Any]:
    return {"type": "array", "items": items, **limits}


def enum(*values: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


def map_of(values: Any) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": values}


TEXT, INTEGER, NUMBER, BOOLEAN = ({"type": name} for name in ("string", "integer", "number", "boolean"))
ANY_OBJECT = {"type": "object"}
TEXT_OR_NULL = {"type": ["string", "null"]}
DATE = TEXT | {"format": "date"}
CLOCK = TEXT | {"pattern": "^[0-2][0-9]:[0-5][0-9]$"}

LISTS = [
    Case(
        "Name four planets of our solar system.",
        record(planets=array(TEXT)),
        {"planets": phrases(4, among="mercury|venus|earth|mars|jupiter|saturn|uranus|neptune")},
    ),
    Case("Suggest three names for a bakery.", record(names=array(TEXT)), {"names": phrases(3)}),
    Case(
        "Make a shopping list: we are out of butter, rice and onions.",
        array(TEXT),
        any_order(about("butter"), about("rice"), about("onion")),
    ),
    Case(
        "Who was at the meeting? Notes: Priya opened, Marco showed the budget, and Helen took the minutes.",
        record(attendees=array(TEXT)),
        {"attendees": any_order("Priya", "Marco", "Helen")},
    ),
    Case("List the even numbers from 2 to 10.", record(numbers=array(INTEGER)), {"numbers": [2, 4, 6, 8, 10]}),
    Case(
        "Write two short questions to ask in a job interview.",
        record(questions=array(TEXT, maxItems=5)),
        {"questions": phrases(2, among=r"\w+ \w+ \w+")},
    ),
    Case(
        "Give keywords for: Solar panels cut household electricity bills.",
        record(keywords=array(TEXT, minItems=1)),
        {"keywords": phrases(2, 8, among="solar|panel|house|home|electric|bill|energy|cut|sav|cost|power|renew")},
    ),
    Case(
        "The dice showed 6, 6, 2, 6 and 1. List the rolls in order.",
        record(rolls=array(INTEGER | {"minimum": 1, "maximum": 6})),
        {"rolls": [6, 6, 2, 6, 1]},
    ),
    Case(
        "Review: The laptop is light and fast, but the fan is loud.",
        record(pros=array(TEXT), cons=array(TEXT)),
        {"pros": one_of(any_order(about("light"), about("fast")), [about("light and fast")]), "cons": [about("loud")]},
    ),
    Case(
        "List the email addresses in this text: Thanks, see you on Monday!", record(emails=array(TEXT)), {"emails": []}
    ),
]

NESTED = [
    Case(
        "Send it to Nora Lind, 14 Elm Road, Bristol.",
        record(name=TEXT, address=record(street=TEXT, city=TEXT)),
        {"name": "Nora Lind", "address": {"street": about("Elm Road"), "city": "Bristol"}},
    ),
    Case(
        "I'd like 2 coffees and 3 muffins, please.",
        record(items=array(record(name=TEXT, quantity=INTEGER))),
        {"items": any_order({"name": about("coffee"), "quantity": 2}, {"name": about("muffin"), "quantity": 3})},
    ),
    Case(
        "Final score: Lions 3, Tigers 1. The Lions played at home.",
        record(home=record(team=TEXT, goals=INTEGER), away=record(team=TEXT, goals=INTEGER)),
        {"home": {"team": about("Lions"), "goals": 3}, "away": {"team": about("Tigers"), "goals": 1}},
    ),
    Case(
        "Extract the people: Omar is 41 and his daughter Lina is 9.",
        array(record(name=TEXT, age=INTEGER)),
        any_order({"name": "Omar", "age": 41}, {"name": "Lina", "age": 9}),
    ),
    Case(
        "Turn on the kitchen light at 40 percent.",
        record(action=enum("turn_off", "turn_on"), arguments=record(room=TEXT, brightness=INTEGER)),
        {"action": "turn_on", "arguments": {"room": "kitchen", "brightness": 40}},
    ),
    Case(
        "Pancakes need 200 g of flour and 300 ml of milk.",
        record(dish=TEXT, ingredients=array(record(name=TEXT, amount=NUMBER, unit=enum("g", "ml", "piece")))),
        {
            "dish": about("pancake"),
            "ingredients": any_order(
                {"name": "flour", "amount": 200, "unit": "g"}, {"name": "milk", "amount": 300, "unit": "ml"}
            ),
        },
    ),
    Case(
        "The route goes through the points (1, 4) and (7, 2).",
        record(points=array(array(INTEGER, minItems=2, maxItems=2))),
        {"points": [[1, 4], [7, 2]]},
    ),
    Case(
        "Action items: Jon will fix the roof. Mia will call the bank.",
        record(tasks=array({"$ref": "#/$defs/Task"})) | {"$defs": {"Task": record(owner=TEXT, task=TEXT)}},
        {"tasks": any_order({"owner": "Jon", "task": about("roof")}, {"owner": "Mia", "task": about("bank")})},
    ),
]

OPEN = [
    Case(
        "Dune was written by Frank Herbert in 1965. Reply in JSON with title, author and year.",
        ANY_OBJECT,
        facts(title="Dune", author="Frank Herbert", year=1965),
    ),
    Case("What is the capital of Japan? Use the key capital.", ANY_OBJECT, facts(capital="Tokyo")),
    Case(
        "Write a JSON config with host db1 and port 5432.",
        ANY_OBJECT,
        facts(host="db1", port=5432),
    ),
    Case(
        "Convert to JSON: make=Toyota; model=Yaris; doors=5",
        ANY_OBJECT,
        facts(make="Toyota", model="Yaris", doors=5),
    ),
    Case(
        "We have 12 apples, 7 pears and 30 plums. Map each fruit to its count.",
        map_of(INTEGER),
        one_of(mapping(apples=12, pears=7, plums=30), mapping(apple=12, pear=7, plum=30)),
    ),
    Case(
        "Map each country to its capital: France, Italy.",
        record(capitals=map_of(TEXT)),
        {"capitals": mapping(france="Paris", italy="Rome")},
    ),
    Case(
        "Product: a T-shirt. Its color is green and its material is cotton.",
        record(product=TEXT, attributes=ANY_OBJECT),
        {"product": about("shirt"), "attributes": facts(color="green", material="cotton")},
    ),
    Case(
        "Call get_weather with the city Lisbon.",
        record(function=TEXT, arguments=ANY_OBJECT | {"additionalProperties": True}),
        {"function": "get_weather", "arguments": facts(city="Lisbon")},
    ),
]

OPTIONAL = [
    Case(
        "Contact: Ravi Shah, phone 555-0142.",
        record("email", "phone", name=TEXT, email=TEXT, phone=TEXT),
        {"name": "Ravi Shah", "email": one_of(None, ""), "phone": "555-0142"},
    ),
    Case(
        "Find flights from Oslo to Madrid.",
        record("destination", "origin", destination=TEXT, origin=TEXT),
        {"origin": "Oslo", "destination": "Madrid"},
    ),
    Case(
        "Show me shoes between 40 and 90 dollars.",
        record("max_price", "min_price", query=TEXT, max_price=NUMBER, min_price=NUMBER),
        {"query": about("shoes"), "min_price": 40, "max_price": 90},
    ),
    Case(
        "My name is Carla Mendes.",
        record(first_name=TEXT, middle_name=TEXT_OR_NULL, last_name=TEXT),
        {"first_name": "Carla", "middle_name": one_of(None, ""), "last_name": "Mendes"},
    ),
    Case(
        "Tom Baker works as a nurse at Mercy Hospital.",
        record("employer", "job", employer=TEXT, job=TEXT, name=TEXT),
        {"name": "Tom Baker", "job": "nurse", "employer": "Mercy Hospital"},
    ),
    Case(
        "Set the font size to 14. Leave out settings that do not change.",
        record("theme", "font_size", "language", theme=enum("light", "dark"), font_size=INTEGER, language=TEXT),
        {"font_size": 14},
    ),
    Case(
        "A table for 6 under the name Okafor. Note: one high chair.",
        record("note", name=TEXT, guests=INTEGER, note={"anyOf": [TEXT, {"type": "null"}], "default": None}),
        {"name": "Okafor", "guests": 6, "note": about("high chair")},
    ),
    Case(
        "Our cat is called Miso. We don't know her age.",
        record(name=TEXT, age={"type": ["integer", "null"]}),
        {"name": "Miso", "age": None},
    ),
]

NUMBERS = [
    Case("The invoice total is $1,249.50.", record(total=NUMBER), {"total": 1249.5}),
    Case("Overnight it fell to -7 degrees.", record(temperature=INTEGER), {"temperature": -7}),
    Case("Your train leaves from platform 04.", record(platform=INTEGER), {"platform": 4}),
    Case("The suitcase weighs 22.8 kg.", record(weight_kg=INTEGER), {"weight_kg": one_of(22, 23)}),
    Case("A year has how many months?", INTEGER, 12),
    Case("The town has 48,300 inhabitants.", record(population=INTEGER | {"minimum": 0}), {"population": 48300}),
    Case(
        "Great hotel, I give it 4 out of 5 stars.",
        record(stars=INTEGER | {"minimum": 1, "maximum": 5}),
        {"stars": 4},
    ),
    Case(
        "There is a 35% chance of rain.",
        record(probability=NUMBER | {"minimum": 0, "maximum": 1}),
        {"probability": 0.35},
    ),
    Case(
        "The buoy is at latitude 36.72, longitude -4.42.",
        record(latitude=NUMBER, longitude=NUMBER),
        {"latitude": 36.72, "longitude": -4.42},
    ),
    Case("The bridge is 850 metres long. Give its length in metres.", NUMBER, 850),
]

DATES = [
    Case("The lease starts on March 5, 2026.", record(start=DATE), {"start": "2026-03-05"}),
    Case("Best before 28/11/2027.", record(best_before=DATE), {"best_before": "2027-11-28"}),
    Case(
        "We arrive on 2026-07-14 and leave on 2026-07-21.",
        record(check_in=DATE, check_out=DATE),
        {"check_in": "2026-07-14", "check_out": "2026-07-21"},
    ),
    Case("On which date did people first land on the Moon?", DATE, "1969-07-20"),
    Case("Wake me at 7:15 in the morning.", record(time=CLOCK), {"time": "07:15"}),
    Case("The concert begins at 8:30 pm. Use the 24-hour clock.", record(time=CLOCK), {"time": "20:30"}),
    Case(
        "Issued on 2024-08-03.",
        record(year=INTEGER, month=INTEGER, day=INTEGER),
        {"year": 2024, "month": 8, "day": 3},
    ),
    Case(
        "The backup finished on 12 January 2026 at 14:05 UTC.",
        record(finished=TEXT | {"format": "date-time"}),
        {"finished": one_of(*(f"2026-01-12T14:05:00{end}" for end in ("Z", ".000Z", "+00:00", ".000+00:00")))},
    ),
    Case("The lap took 02:07.", record(minutes=INTEGER, seconds=INTEGER), {"minutes": 2, "seconds": 7}),
]

STRINGS = [
    Case(
        "Error: cannot open /etc/nginx/sites/shop.conf for reading.",
        record(path=TEXT),
        {"path": exactly("/etc/nginx/sites/shop.conf")},
    ),
    Case(
        r"I saved it as C:\Users\kim\report.docx yesterday.",
        record(file=TEXT),
        {"file": one_of(r"C:\Users\kim\report.docx", "C:/Users/kim/report.docx", "report.docx")},
    ),
    Case(
        r"Copy E:\photos\trip to F:\backup",
        record(source=TEXT, target=TEXT),
        {"source": one_of(r"E:\photos\trip", "E:/photos/trip"), "target": one_of(r"F:\backup", "F:/backup")},
    ),
    Case(
        "The guide is at https://example.org/docs?page=2 if you need it.",
        record(url=TEXT),
        {"url": exactly("https://example.org/docs?page=2")},
    ),
    Case(
        "Write to j.ortiz@example.com for a refund.",
        record(email=TEXT | {"format": "email"}),
        {"email": "j.ortiz@example.com"},
    ),
    Case(
        'She said "never again" and left. What did she say?',
        record(quote=TEXT),
        {"quote": about("never again")},
    ),
    Case(
        "Jürgen Müller wohnt in Düsseldorf.",
        record(name=TEXT, city=TEXT),
        {"name": "Jürgen Müller", "city": "Düsseldorf"},
    ),
    Case(
        "Ship to Boston, MA 02134.",
        record(state=TEXT | {"minLength": 2, "maxLength": 2}, zip=TEXT | {"pattern": "^[0-9]{5}$"}),
        {"state": "MA", "zip": "02134"},
    ),
    Case(
        "Write a headline for: The city will open a new library in June.",
        record(headline=TEXT | {"maxLength": 80}),
        {"headline": sentence("library")},
    ),
]

ENUMS = [
    Case(
        "The soup was cold and the waiter was rude.",
        record(sentiment=enum("positive", "neutral", "negative")),
        {"sentiment": "negative"},
    ),
    Case(
        "Which language is this? Bonjour, comment allez-vous ?",
        record(language=enum("en", "de", "fr", "es")),
        {"language": "fr"},
    ),
    Case(
        "Route this message: I was charged twice this month.",
        record(team=enum("technical_support", "sales", "billing")),
        {"team": "billing"},
    ),
    Case(
        "It costs 15 euros.",
        record(amount=NUMBER, currency=enum("USD", "GBP", "EUR")),
        {"amount": 15, "currency": "EUR"},
    ),
    Case(
        "Which allergens does it have? The cake is made with eggs and milk.",
        record(allergens=array(enum("nuts", "eggs", "fish", "milk", "soy"))),
        {"allergens": any_order("eggs", "milk")},
    ),
    Case(
        "The gym is open on Tuesdays and Fridays.",
        record(days=array(enum("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), uniqueItems=True)),
        {"days": any_order("Tue", "Fri")},
    ),
    Case("What kind of animal is a salmon?", enum("bird", "mammal", "fish", "insect"), "fish"),
    Case(
        "I have started on the task but not finished it.",
        record(status=enum("NOT_STARTED", "IN_PROGRESS", "DONE")),
        {"status": "IN_PROGRESS"},
    ),
]

BOOLEANS = [
    Case("Is this spam? YOU WON $5000! Click here to claim your prize!", record(spam=BOOLEAN), {"spam": True}),
    Case("Is the Sun a planet?", BOOLEAN, False),
    Case("Is Madrid in Spain?", BOOLEAN, True),
    Case(
        "The flat has a balcony. Pets are not allowed.",
        record(balcony=BOOLEAN, pets_allowed=BOOLEAN),
        {"balcony": True, "pets_allowed": False},
    ),
    Case(
        "RSVP from Ines: Sorry, I can't come.",
        record(name=TEXT, attending=BOOLEAN),
        {"name": "Ines", "attending": False},
    ),
    Case(
        "Is a beef burger vegetarian? Give a short reason.",
        record(reason=TEXT, vegetarian=BOOLEAN),
        {"reason": sentence("beef|meat|animal"), "vegetarian": False},
    ),
]

CATEGORIES = {
    "lists": LISTS,
    "nested": NESTED,
    "open": OPEN,
    "optional": OPTIONAL,
    "numbers": NUMBERS,
    "dates": DATES,
    "strings": STRINGS,
    "enums": ENUMS,
    "booleans": BOOLEANS,
}
