"""`--schema models.py:Person`: a class in the user's own file."""

import contextlib
import functools
import importlib.util
import os
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import localgen

CLASS_IN_FILE = re.compile(r"([^{\n]+\.py)(?::([\w.]*))?")

_MODULE_NAME = "_localgen_schema_file"  # Its own name may be that of another module.


def class_constraint(file: str, name: str | None, options: dict[str, Any]) -> "localgen.Constraint[Any]":
    if not os.path.isfile(file):
        raise localgen.InputError(f"{file}: no such file")
    if not name:
        raise localgen.InputError(f"name a class of {file} too, as in {file}:Person")
    module = _imported(file)
    try:
        found: Any = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [key for key, each in vars(module).items() if getattr(each, "__module__", None) == _MODULE_NAME]
        raise localgen.InputError(f"{file} has no {name!r}; it has {', '.join(own) or 'no classes'}") from None
    try:
        return localgen.json_schema(found, **options)
    except localgen.LocalgenError as error:
        raise localgen.InputError(f"{file}:{name}: {error}") from error


def _imported(file: str) -> ModuleType:
    path = Path(file).resolve()
    module = sys.modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)  # Annotations are looked up there.
    module.__file__ = str(path)
    module.__spec__ = importlib.util.spec_from_file_location(_MODULE_NAME, path)
    sys.path.append(str(path.parent))  # Last, so that its neighbours hide none of localgen's imports.
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{file}, line {lines[-1]}" if lines else file
        raise localgen.InputError(f"{place}: {type(error).__name__}: {error}") from error
    return module
