"""Every import counts here, also those inside functions or under TYPE_CHECKING."""

import ast
import graphlib
from pathlib import Path

import localgen_tui

ROOT = Path(localgen_tui.__file__).parent
FILES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in FILES else node.module


IMPORTS = {module: set(imported_by(path)) for module, path in FILES.items()}


def test_the_session_imports_nothing_of_textual():
    reached = {module for module in FILES if module.startswith("localgen_tui.session")}
    assert len(reached) > 1
    while more := {name for module in reached for name in IMPORTS.get(module, ())} - reached:
        reached |= more
    assert not [name for name in reached if name.startswith("textual")]


def test_there_is_no_circle_of_modules_or_of_packages():
    modules, packages = graphlib.TopologicalSorter(IMPORTS), graphlib.TopologicalSorter()
    for module, names in IMPORTS.items():
        package, *others = (tuple(name.split(".")[:2]) for name in (module, *names))
        packages.add(package, *(other for other in others if other != package))
    modules.prepare()  # Raises CycleError, which names the circle.
    packages.prepare()
