import datetime
import json
import re

import pytest

import localgen
from tests.constraints.oracles import EVERY_SPELLING, assert_valid, byte_vocabulary, random_walk, validator_for

STANDARD = (
    *("date", "time", "date-time", "duration", "email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6"),
    *("uri", "uri-reference", "iri", "iri-reference", "uri-template", "uuid", "json-pointer", "relative-json-pointer"),
    "regex",
)
VOCABULARY = byte_vocabulary()


def of_format(name, **options):
    return localgen.json_schema({"type": "string", "format": name}, **options)


@pytest.mark.filterwarnings("ignore::FutureWarning")  # `re` has plans for "&&" and "||" in classes.
@pytest.mark.parametrize("name", STANDARD)
def test_jsonschema_accepts_what_is_generated(name):
    constraint, validator = of_format(name), validator_for({"format": name})
    for seed in range(5 if name.startswith("iri") else 40):
        assert_valid(validator, random_walk(constraint, VOCABULARY, seed, steps=seed + 3))
        assert_valid(validator, constraint.example(seed))


@pytest.mark.parametrize("name", [name for name in STANDARD if name not in ("hostname", "idn-hostname")])
def test_what_the_official_suite_calls_invalid_is_rejected(corpus, name):
    groups = json.loads(
        (corpus / f"json-schema-test-suite/draft2020-12/optional/format/{name}.json").read_text("utf-8")
    )
    invalid = [test["data"] for group in groups for test in group["tests"] if not test["valid"]]
    constraint = of_format(name, **EVERY_SPELLING)
    assert invalid and [text for text in invalid if constraint.accepts(json.dumps(text))] == []


def test_dates_are_those_of_the_calendar():
    constraint = of_format("date")
    for year in (1, 4, 100, 400, 1900, 2000, 2024, 2027, 9999):
        for month, day in ((month, day) for month in range(14) for day in range(33)):
            try:
                real = bool(datetime.date(year, month, day))
            except ValueError:
                real = False
            assert constraint.accepts(f'"{year:04}-{month:02}-{day:02}"') == real


def test_a_local_date_time_has_no_offset():
    constraint = of_format("date-time-local")
    assert all(datetime.datetime.fromisoformat(json.loads(constraint.example(n))).tzinfo is None for n in range(30))


def test_everyday_regexes_are_in_the_safe_subset():
    for pattern in (r"^[a-zA-Z0-9_-]+$", r"(?:a|b(c\d{2,4})?)*\.json", ".*", r"(?!x)[b-f2-9]{10,20}"):
        assert re.compile(pattern) and of_format("regex").accepts(json.dumps(pattern))
