"""Short names that tell constraints and runs apart in a list."""

import hashlib
import json

import yaml

import localgen
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import ConstraintText
from localgen_tui.text import one_line, token_label

_LONGEST_GIST = 22
_LONGEST_READ = 20_000


def is_bundled(written: ConstraintText) -> bool:
    entry = localgen.library().get(written.name) if written.name and not written.path else None
    return entry is not None and entry.source == written.source


def constraint_label(written: ConstraintText) -> str:
    """Whatever is not the library's own text ends in a mark that differs for each version."""
    if not written.source.strip() or is_bundled(written):
        return written.title
    name = written.name if written.path else f"{written.name}, changed" if written.name else _gist(written)
    mark = hashlib.sha256(written.source.strip().encode(errors="replace")).hexdigest()[:4]
    return f"{one_line(name, _LONGEST_GIST)} #{mark}"


def branch_label(run: TracedRun) -> str:
    """Empty unless the run is a branch."""
    if not run.picked:
        return ""
    position = run.picked[-1]
    taken = "".join(f": {token_label(token.text)}" for token in run.tokens[position : position + 1])
    return f"branch at token {position + 1}{taken}"


def _gist(written: ConstraintText) -> str:
    source = written.source
    if written.kind == "choice":
        return "|".join(source.split("\n"))
    if written.kind != "json_schema" or "properties" not in source:
        return source
    try:
        is_json = source.lstrip().startswith("{") or len(source) > _LONGEST_READ
        schema = json.loads(source) if is_json else yaml.safe_load(source)
        return str(schema.get("title") or ", ".join(map(str, schema["properties"])))
    except (ValueError, yaml.YAMLError, RecursionError, AttributeError, KeyError, TypeError):
        return written.title
