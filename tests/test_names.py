"""One word has one meaning."""

import ast
import collections
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_two_classes_share_a_name():
    places = collections.defaultdict(list)
    for path in [*ROOT.glob("localgen/**/*.py"), *ROOT.glob("tui/**/*.py")]:
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(str(path.relative_to(ROOT)))
    assert "Model" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
