"""Holds the kernel to its README: the order of its layers, and the traced mask."""

import re
from pathlib import Path

KERNEL = Path(__file__).parents[2] / "localgen" / "kernel"
README = (KERNEL / "README.md").read_text(encoding="utf-8")


def test_no_file_includes_from_a_later_layer():
    layers = re.findall(r"^\| `(\w+)/` \|", README, re.MULTILINE)
    sources = list(KERNEL.rglob("*.[ch]pp"))
    assert {source.parent.name for source in sources} == set(layers)
    for source in sources:
        reachable = layers[: layers.index(source.parent.name) + 1]
        for included in re.findall(r'^#include "(.*)"', source.read_text(encoding="utf-8"), re.MULTILINE):
            assert included.partition("/")[0] in reachable, f"{source.name} includes {included}"


def test_the_trace_gives_its_mask():
    (example,) = re.findall(r"^```python\n(.*?)^```", README, re.MULTILINE | re.DOTALL)
    exec(example, {})
