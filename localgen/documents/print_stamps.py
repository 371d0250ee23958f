"""The two lines that Chrome and Edge add to each page that they print. A model takes their time for the document's."""

import re

_STAMP = re.compile(
    r"^\d{1,4}[./-]\d\d?[./-]\d{1,4},? \d\d?:\d\d(?:\s[AP]M)? (?P<title>.+)\n"
    r"(?P<address>(?:https?|file)://\S+) (?P<page>\d+)/\d+\Z",
    re.MULTILINE,
)


def without_print_stamp(page: str) -> str:
    """The first page keeps the title and the address, which may say what the document is."""
    rest = _STAMP.sub(lambda found: found.expand(r"\g<title>\n\g<address>") if found["page"] == "1" else "", page)
    return rest.rstrip("\n")
