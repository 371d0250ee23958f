"""Reads the outside test data: MaskBench and the official JSON Schema test suite."""

import json
import lzma
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(os.environ.get("LOCALGEN_CORPUS", Path(__file__).resolve().parents[2] / "shared" / "corpus"))
EVERY_SPELLING: dict[str, Any] = {"whitespace": "flexible", "key_order": "any", "extra_keys": True}

_DRAFTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}


class Case(NamedTuple):
    name: str
    schema: Any
    instances: list[tuple[str, bool]]  # (text, valid)


def _instances(tests: list[dict[str, Any]]) -> list[tuple[str, bool]]:
    return [(json.dumps(test["data"], ensure_ascii=False), test["valid"]) for test in tests]


def maskbench(every: int = 1, start: int = 0) -> Iterator[Case]:
    with lzma.open(FOLDER / "maskbench.jsonl.xz", "rt", encoding="utf-8") as lines:
        for number, line in enumerate(lines):
            if number % every == start:
                row = json.loads(line)
                yield Case(row["name"], row["schema"], _instances(row.get("tests") or []))


def official_suite() -> Iterator[Case]:
    """The required tests, but for those that need a server for their references or metaschemas."""
    for draft, uri in _DRAFTS.items():
        for path in sorted((FOLDER / "json-schema-test-suite" / draft).glob("*.json")):
            for number, group in enumerate(json.loads(path.read_text(encoding="utf-8"))):
                schema = group["schema"]
                if path.stem != "refRemote" and not _needs_server(schema):
                    schema = {"$schema": uri} | schema if isinstance(schema, dict) else schema
                    yield Case(f"{draft}/{path.stem}/{number}", schema, _instances(group["tests"]))


def _needs_server(schema: Any) -> bool:
    text = json.dumps(schema)
    remote = ("tree.json", "extendible-dynamic-ref.json", "detached-dynamicref.json")
    return '"$schema": "http://localhost' in text or any(f'{name}"' in text or f"{name}#" in text for name in remote)
