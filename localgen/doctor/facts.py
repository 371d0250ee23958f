"""One line of the report, in a form that can be posted in public."""

import os
import re
from typing import Literal, NamedTuple

_SECRET_NAME = re.compile("TOKEN|KEY|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8  # A shorter value would be found in innocent words.


class Fact(NamedTuple):
    topic: str
    text: str
    verdict: Literal["ok", "warning", "error"] = "ok"


def without_secrets(text: str) -> str:
    """Also without the home folder, which tells the user's name."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET and not os.path.isabs(value):
            text = text.replace(value, "(hidden)")
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    text = re.sub(r"(://[^\s?]*)\?\S*", r"\1", text)
    home = os.path.expanduser("~").rstrip("/\\")
    return re.sub(rf"(?<![\w/\\]){re.escape(home)}(?![\w.-])", "~", text) if home else text
