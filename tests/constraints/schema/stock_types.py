"""Types that ship with Python and Pydantic, and ways to put them together."""

import collections
import dataclasses
import datetime as dt
import enum
import importlib.util
import ipaddress
import pathlib
import re
import typing
import uuid
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal

import pydantic as p
import typing_extensions


class Animal(enum.IntEnum):
    CAT = 1
    DOG = 2
    HORSE = 3


class Size(enum.Enum):
    SMALL = "S"
    LARGE = "L"


class Rate(enum.Enum):
    LOW = 0.5
    FULL = 1.0
    NONE = None


class Colour(enum.StrEnum):
    RED = "red"
    DARK_BLUE = "dark blue"


def field(kind, **limits):
    return Annotated[kind, p.Field(**limits)]


def model(config=None, /, **fields):
    fields = {name: kind if isinstance(kind, tuple) else (kind, ...) for name, kind in fields.items()}
    return p.create_model("Made", __config__=config, **fields)


def tagged(first, second, **more):
    return field(model(tag=(Literal[first], first), **more) | model(tag=(Literal[second], second)), discriminator="tag")


NOON = dt.datetime(2024, 2, 29, 12, 30, 15, 250_000)
EAST = dt.timezone(dt.timedelta(hours=5, minutes=30))
HOUR = dt.timedelta(hours=1)

KEYS = [
    *(str, int, float, bool, Decimal, Animal, Size, Colour, Literal["a", "b"], int | str, p.PositiveInt),
    *(p.conint(ge=-12, le=307), p.constr(pattern=r"^\w+$", max_length=4), p.constr(min_length=2)),
    *(dt.date, dt.time, dt.datetime, dt.timedelta, uuid.UUID, ipaddress.IPv4Address, pathlib.Path, p.HttpUrl),
    p.condate(ge=NOON.date(), le=dt.date(2025, 1, 1)),
]
HASHABLE = [
    *KEYS,
    *(Rate, Literal[1, 2], Literal[Animal.CAT, "none", None], Literal[True], bytes, complex, Fraction),
    *(p.StrictInt, p.StrictFloat, p.StrictBool, p.NegativeFloat, p.FiniteFloat, p.conint(multiple_of=7, lt=100)),
    *(p.confloat(gt=0.1, lt=1), p.confloat(multiple_of=0.1), p.confloat(multiple_of=0.25), field(int | float, gt=3)),
    *(field(Decimal, gt=0, lt=1), field(Decimal, multiple_of=Decimal("0.05")), p.condecimal(max_digits=3)),
    *(p.condecimal(max_digits=5, decimal_places=2), p.condecimal(decimal_places=2), field(Fraction, ge=1, le=2)),
    *(p.condecimal(max_digits=2, decimal_places=2), p.conbytes(min_length=2, max_length=5), p.ByteSize),
    *(p.constr(strip_whitespace=True, min_length=2), p.constr(to_upper=True, pattern=r"^[[:lower:]]\d\s\S$")),
    *(field(str, pattern=re.compile(r"^[a-f]\W\b\w$", re.I)), field(str, pattern=r"^[^\w\s][\pL&&[^a-z]]$")),
    *(p.AwareDatetime, p.NaiveDatetime, p.condate(gt=NOON.date(), lt=dt.date(2024, 3, 3))),
    *(field(dt.datetime, gt=NOON, lt=NOON + HOUR), field(p.AwareDatetime, ge=NOON, le=NOON + HOUR)),
    field(dt.datetime, ge=NOON.replace(tzinfo=EAST), le=NOON.replace(tzinfo=dt.UTC) + 72 * HOUR),
    *(field(dt.time, ge=dt.time(9), lt=dt.time(17, 30)), field(dt.time, gt=NOON.time().replace(tzinfo=EAST))),
    *(field(dt.timedelta, gt=HOUR / 7, le=50 * HOUR), field(dt.timedelta, ge=-HOUR, lt=HOUR)),
    *(p.UUID1, p.UUID4, p.AnyUrl, p.FileUrl, p.FtpUrl, p.PostgresDsn, p.RedisDsn, p.MongoDsn, p.AmqpDsn),
    *(ipaddress.IPv6Address, ipaddress.IPv4Network, ipaddress.IPv6Network, ipaddress.IPv4Interface),
    *(ipaddress.IPv6Interface, p.IPvAnyAddress, p.IPvAnyNetwork, p.IPvAnyInterface, zoneinfo.ZoneInfo),
    *(p.Base64Str, p.Base64Bytes, p.Base64UrlStr, p.Base64UrlBytes, p.SecretStr, field(p.SecretStr, min_length=3)),
    *(typing.Hashable, typing.NewType("Count", int), model({"frozen": True}, x=int, y=(Animal, Animal.DOG))),
    *([p.EmailStr] if importlib.util.find_spec("email_validator") else []),
]
LEAVES = [
    *HASHABLE,
    *(typing.Any, p.JsonValue, set, dict, list, re.Pattern, collections.Counter[Animal], p.conset(int, min_length=2)),
    typing_extensions.TypeAliasType("Counts", dict[Animal, p.Base64Str]),
    p.RootModel[ipaddress.IPv4Network],
    *(tagged("a", "b"), tagged(Animal.CAT, Animal.DOG, size=Size), field(typing.Sequence[int], min_length=1)),
    model({"strict": True}, n=int, day=dt.date, animal=Animal, price=Decimal),
    model({"str_strip_whitespace": True, "str_min_length": 1}, name=str),
    model({"regex_engine": "python-re"}, word=field(str, pattern=r"^(?!a$)\w+$")),
    model({"val_json_bytes": "base64"}, data=bytes),
    model({"extra": "allow"}, n=(field(int, validation_alias=p.AliasChoices("a", "b")), 0)),
    model(
        first=field(str, validation_alias=p.AliasPath("names", 0)),
        last=field(Animal, validation_alias=p.AliasPath("names", -1)),
        city=field(int, validation_alias=p.AliasPath("home", "city")),
        code=(field(dt.date, validation_alias=p.AliasPath("home", "code")), None),
    ),
    *([p.NameEmail] if importlib.util.find_spec("email_validator") else []),
]


def composed(random, depth=2):
    if not depth:
        return random.choice(LEAVES)
    a, b = composed(random, depth - 1), composed(random, random.randrange(depth))
    makers = [
        lambda: list[a],
        lambda: tuple[a, b],
        lambda: typing.Optional[a],  # noqa: UP045
        lambda: typing.Union[a, b],  # noqa: UP007
        lambda: dict[random.choice(KEYS), a],
        lambda: collections.OrderedDict[random.choice(KEYS), a],
        lambda: collections.deque[a],
        lambda: p.conlist(a, min_length=1, max_length=2),
        lambda: p.conset(random.choice(HASHABLE), max_length=3),
        lambda: model(a=a, b=(field(b, alias="other name"), None)),
        lambda: tagged("x", "y", a=a),
        lambda: p.RootModel[a],
        lambda: dataclasses.make_dataclass("Made", [("a", a), ("b", b)]),
        lambda: typing.NamedTuple("Made", [("a", a), ("b", b)]),
        lambda: typing_extensions.TypedDict("Made", {"a": a, "b": typing.NotRequired[b]}),
        lambda: typing_extensions.TypeAliasType("Made", a),
    ]
    return random.choice(makers)()
