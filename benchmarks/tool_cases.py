"""Requests that need several calls, and functions as programs really declare them. Written and labelled by a model.

An expected call maps each argument to its accepted values, of which "" stands for absence, as in BFCL.
"""

from typing import Any


def _function(name: str, description: str, required: int, /, **parameters: tuple[Any, ...]) -> dict[str, Any]:
    """The first `required` parameters are required. Each is a type, a description and maybe further keywords."""
    properties = {
        key: {"type": kind, "description": about, **dict(*more)} for key, (kind, about, *more) in parameters.items()
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)[:required]}
    return {"name": name, "description": description, "parameters": schema}


WEATHER = _function(
    "get_weather",
    "Get the current weather in a city.",
    1,
    city=("string", "The city's name."),
    unit=("string", "The unit of temperature.", {"enum": ["celsius", "fahrenheit"], "default": "celsius"}),
)
CONVERT = _function(
    "currency.convert",
    "Convert an amount of money to another currency.",
    3,
    amount=("number", "The amount to convert."),
    source=("string", "ISO code of the amount's currency, such as USD."),
    target=("string", "ISO code of the currency wanted."),
)
LIGHT = _function(
    "set_light",
    "Turn the light of a room on or off.",
    2,
    room=("string", "The room.", {"enum": ["kitchen", "bedroom", "hall", "office"]}),
    on=("boolean", "True to turn it on."),
    brightness=("integer", "From 1 to 100, if the user asks for a level."),
)
QUOTE = _function("stock_quote", "The latest price of a share.", 1, ticker=("string", "The ticker symbol."))
AREA = _function(
    "geometry.rectangle_area", "The area of a rectangle.", 2, width=("number", "Width."), height=("number", "Height.")
)
TIMER = _function(
    "start_timer", "Start a countdown.", 1, minutes=("integer", "Its length."), label=("string", "What it is for.")
)
CART = _function(
    "cart_add", "Add a product to the cart.", 2, product=("string", "Its name."), quantity=("integer", "How many.")
)
TRANSLATE = _function(
    "translate", "Translate a text.", 2, text=("string", "The text."), language=("string", "The language wanted.")
)
ORDER = _function("orders.get_status", "Where an order is.", 1, order_id=("string", "The order's identifier."))
TICKET = _function(
    "jira_create_issue",
    "Creates an issue in a Jira project and returns its key. Use it only when the user asks for a new issue.",
    2,
    project_key=("string", "The key of the project in capitals, e.g. 'CORE'."),
    summary=("string", "A one-line title."),
    issue_type=("string", "The kind of issue.", {"enum": ["Bug", "Task", "Story"], "default": "Task"}),
    assignee=("string", "The user name of whoever should do it. Unassigned if left out.", {"default": None}),
)
FLIGHTS = _function(
    "Flights_SearchOneWay",
    "Search for one-way flights between two airports on a date.",
    3,
    origin=("string", "The IATA code of the airport of departure, such as 'SFO'."),
    destination=("string", "The IATA code of the airport of arrival."),
    date=("string", "The day of departure, in the format 'YYYY-MM-DD'."),
    cabin=("string", "The class of travel.", {"enum": ["Economy", "Business", "dontcare"], "default": "dontcare"}),
    passengers=("integer", "The number of seats.", {"default": 1}),
)
SHELL = _function("cmd_controller.execute", "Run a shell command.", 1, command=("string", "The command line."))
FETCH = _function(
    "requests.get",
    "Sends a GET request to a URL.",
    1,
    url=("string", "The URL."),
    timeout=("number", "Seconds to wait for the server.", {"default": 10.0}),
    headers=("object", "HTTP headers to send."),
)
MAIL = _function(
    "send_email",
    "Send an email.",
    2,
    to=("array", "The recipients' addresses.", {"items": {"type": "string"}}),
    subject=("string", "The subject line."),
)
PROFILE = _function(
    "update_profile",
    "Change some details of a user's profile.",
    2,
    user_id=("integer", "The user's number."),
    changes=("object", "The new details.", {"properties": {"email": {"type": "string"}, "age": {"type": "integer"}}}),
)
REFUND = _function(
    "payments.refund",
    "Refund a payment, wholly or in part.",
    1,
    payment_id=("string", "It starts with 'pay_'."),
    amount=("number", "How much to refund. All of it if left out."),
)


def _call(function: dict[str, Any], /, **accepted: Any) -> dict[str, Any]:
    return {function["name"]: {key: list(each) if type(each) is tuple else [each] for key, each in accepted.items()}}


def _weather(*city: str, unit: tuple[str, ...] = ("", "celsius")) -> dict[str, Any]:
    return _call(WEATHER, city=city, unit=unit)


def _light(room: str, on: bool) -> dict[str, Any]:
    return _call(LIGHT, room=room, on=on, brightness=("", 100 if on else 0))


Written = tuple[str, list[dict[str, Any]], list[dict[str, Any]]]  # A request, the functions, and the right calls.

PARALLEL: list[Written] = [
    ("What's the weather in Porto and in Tallinn?", [WEATHER], [_weather("Porto"), _weather("Tallinn")]),
    (
        "Give me the temperature in Fahrenheit for Denver, Austin and Miami.",
        [WEATHER],
        [_weather(city, unit=("fahrenheit",)) for city in ("Denver", "Austin", "Miami")],
    ),
    (
        "Convert 250 USD to EUR, and 80.5 GBP to JPY.",
        [CONVERT],
        [
            _call(CONVERT, amount=250, source="USD", target="EUR"),
            _call(CONVERT, amount=80.5, source="GBP", target="JPY"),
        ],
    ),
    ("Kitchen light on, bedroom light off please.", [LIGHT], [_light("kitchen", True), _light("bedroom", False)]),
    (
        "How are NVDA, AMD, INTC and TSM trading?",
        [QUOTE, CONVERT],
        [_call(QUOTE, ticker=ticker) for ticker in ("NVDA", "AMD", "INTC", "TSM")],
    ),
    (
        "One room is 4 m wide by 5 m, the other 3.5 m wide by 6 m. Work out the area of each.",
        [AREA],
        [_call(AREA, width=4, height=5), _call(AREA, width=3.5, height=6)],
    ),
    (
        "Set a 9 minute timer for pasta and a 25 minute one for bread.",
        [TIMER, LIGHT],
        [_call(TIMER, minutes=9, label="pasta"), _call(TIMER, minutes=25, label="bread")],
    ),
    (
        "Put 3 lemons and 12 eggs in my cart.",
        [CART, ORDER],
        [_call(CART, product=("lemon", "lemons"), quantity=3), _call(CART, product=("egg", "eggs"), quantity=12)],
    ),
    (
        'Translate "good morning" into Polish and into Greek.',
        [TRANSLATE],
        [_call(TRANSLATE, text="good morning", language=each) for each in (("Polish", "pl"), ("Greek", "el"))],
    ),
    (
        "Turn off the hall light and tell me the weather in Graz.",
        [WEATHER, LIGHT, TIMER],
        [_light("hall", False), _weather("Graz")],
    ),
    (
        "Where is order A-1042? Also, what is AAPL at, and how much is 40 CHF in USD?",
        [CONVERT, QUOTE, ORDER],
        [
            _call(ORDER, order_id="A-1042"),
            _call(QUOTE, ticker="AAPL"),
            _call(CONVERT, amount=40, source="CHF", target="USD"),
        ],
    ),
    (
        "Check on orders 7781 and 7790.",
        [ORDER, REFUND],
        [_call(ORDER, order_id="7781"), _call(ORDER, order_id="7790")],
    ),
]

DECLARED: list[Written] = [
    (
        "pls open a bug in WEB titled Login button does nothing, give it to mkovac",
        [TICKET],
        [_call(TICKET, project_key="WEB", summary="Login button does nothing", issue_type="Bug", assignee="mkovac")],
    ),
    (
        "I need 2 business class seats from LIS to OSL on March 4th 2027",
        [FLIGHTS, WEATHER],
        [_call(FLIGHTS, origin="LIS", destination="OSL", date="2027-03-04", cabin="Business", passengers=2)],
    ),
    ("run docker ps -a", [SHELL], [_call(SHELL, command="docker ps -a")]),
    ('run: grep -r "TODO" C:\\src', [SHELL, FETCH], [_call(SHELL, command='grep -r "TODO" C:\\src')]),
    (
        "fetch https://example.com/api/v2/items?page=3 and give up after 2.5 seconds",
        [FETCH],
        [_call(FETCH, url="https://example.com/api/v2/items?page=3", timeout=2.5, headers=("", {}))],
    ),
    (
        'Mail ops@example.com and qa@example.com with the subject "Release frozen".',
        [MAIL, TICKET],
        [_call(MAIL, to=["ops@example.com", "qa@example.com"], subject="Release frozen")],
    ),
    (
        "user 5512 has a new email, r.ito@example.org",
        [PROFILE, MAIL],
        [_call(PROFILE, user_id=5512, changes={"email": ["r.ito@example.org"]})],
    ),
    ("Refund 19.90 of pay_8Hq2Lx.", [REFUND, ORDER], [_call(REFUND, payment_id="pay_8Hq2Lx", amount=19.9)]),
    ("Wie ist das Wetter in München?", [WEATHER], [_weather("München", "Munich")]),
    ("Dim the office light to 30%", [LIGHT], [_call(LIGHT, room="office", on=True, brightness=30)]),
    ("Thanks, that's all for today!", [TICKET, FLIGHTS], []),
    ("What does IATA stand for?", [FLIGHTS], []),
]

WRITTEN = {"parallel": PARALLEL, "declared": DECLARED}
