"""A model that extracts by rule: a field's value is the rest of the line that starts with its name."""

import json
import re
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import localgen
from localgen.learning.fits import Fit
from tests.tui.scripted import token

MAIL = {
    "a.txt": "Hello,\nname: Ada Lovelace\ncity: London\nShe was born in Bath on 10 December 1815.\ntags: poet",
    "b.txt": "name: Bo Li\ncity: Oslo or Bergen",
    "c.txt": "name: Ines\nNo city is given.",
}


def write_folder(texts=MAIL, name="mail"):
    Path(name).mkdir(exist_ok=True)
    for file, text in texts.items():
        Path(name, file).write_text(text, encoding="utf-8")
    return Path(name).resolve()


@dataclass(frozen=True, eq=False)
class Remembered(Fit):
    pairs: list


class Reader:
    """With the system prompt "short", it gives only a value's first word.

    Examples teach it two things: their own answers, by heart; and, if one's city lacks its " or ...", to cut that off.
    """

    def __init__(self):
        self.asked, self.examples, self.options = [], [], {}
        self.hold, self.go, self.has_states = None, threading.Event(), True

    def fit(self, method, constraint, arguments, progress):
        return Remembered(len(arguments["examples"]), None, [], [], list(map(tuple, arguments["examples"])))

    def extract_many(self, documents, constraint, *, cancel, system="", examples=None, **options):
        self.examples, self.options = (pairs := examples.pairs if examples else []), options
        cuts = any(" or " in text and " or " not in (value.get("city") or "") for text, value in pairs)
        for document in documents:
            while len(self.asked) == self.hold and not self.go.wait(0.005):
                if cancel.is_set():
                    return
            self.asked += [document.text] * (not pairs)
            pattern = r"\S+" if system == "short" else r".+?(?= or |$)" if cuts else ".+"
            result = self._extract(document, constraint.schema["properties"], pattern)
            yield replace(result, value=dict(pairs).get(document.text, result.value))

    def _extract(self, document, fields, pattern):
        value, evidence, pieces = {}, {}, []
        for name, schema in fields.items():
            found = re.search(rf"^{name}: ({pattern})", document.text, re.MULTILINE)
            is_list = "items" in schema
            value[name] = ([found[1]] if found else []) if is_list else found and found[1]
            if found and is_list and "properties" in schema["items"]:
                value[name] = [dict.fromkeys(schema["items"]["properties"]) | {"what": found[1]}]
            if found:
                place = localgen.Evidence(*found.span(1), found[1], document.page_at(found.start(1)))
                evidence[f"/{name}" + "/0" * is_list + "/what" * ("properties" in schema.get("items", ()))] = place
            pieces += re.findall(r" ?\w+|.", json.dumps({name: value[name]}))
        tokens = tuple(token(number, piece, "free") for number, piece in enumerate(pieces))
        more = {"confidence": {"": len(evidence) / (len(fields) + 1)}, "evidence": evidence}
        more["answer_warnings"] = ("/city: it could be either",) * (" or " in document.text)
        return localgen.Result(json.dumps(value), value, "complete", tokens, localgen.Usage(), 0, **more)
