"""What the source imports and what pyproject.toml declares are the same packages."""

import ast
import itertools
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PROJECT = SETTINGS["project"]
GROUPS = {**PROJECT["optional-dependencies"], "build": SETTINGS["build-system"]["requires"]}
OURS = {"localgen", "localgen_tui", "_localgen_kernel"}
# Where the packages of an extra may be imported. Only PyInstaller itself runs its hooks.
EXTRAS = {
    "localgen/server": "serve",
    "localgen/tasks/cluster.py": "cluster",
    "localgen/tables/parquet_rows.py": "parquet",
    "localgen/documents/ocr": "ocr",
    "localgen/freezing": "dev",
    "localgen/runtime/products/codegen": "build",
}


def declared(extra=None):
    lines = GROUPS[extra] if extra else PROJECT["dependencies"]
    return {canonicalize_name(Requirement(line).name) for line in lines}


def imported():
    """Each source file with each distribution that it imports."""
    distributions = packages_distributions()
    for path in [*(ROOT / "localgen").rglob("*.py"), *(ROOT / "tui").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
                for top in {module.partition(".")[0] for module in modules} - OURS - sys.stdlib_module_names:
                    yield path.relative_to(ROOT).as_posix(), canonicalize_name(distributions.get(top, [top])[0])


def test_what_is_imported_is_declared():
    for path, package in imported():
        extra = next((extra for place, extra in EXTRAS.items() if path.startswith(place)), None)
        assert package in declared() | declared(extra), path


def test_what_is_declared_is_imported():
    unused = (declared() | declared("serve") | declared("cluster") | declared("parquet")) - {
        package for _, package in imported()
    }
    assert unused == {"tzdata"}  # Data only, which zoneinfo finds by itself.


def test_every_system_gets_one_text2num_that_needs_no_rust():
    lines = [Requirement(line) for line in PROJECT["dependencies"] if line.startswith("text2num")]
    systems = [("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64"), ("darwin", "x86_64"), ("win32", "AMD64")]
    for minor, (system, machine) in itertools.product(range(11, 17), systems):
        place = {"python_version": f"3.{minor}", "sys_platform": system, "platform_machine": machine}
        (taken,) = [line for line in lines if line.marker.evaluate(place)]
        last_wheel = {("linux", "x86_64"): 15, ("darwin", "x86_64"): 0}.get((system, machine), 14)
        assert ("3.1.0" in taken.specifier) == (minor <= last_wheel)
