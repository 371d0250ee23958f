"""Copied code is run by a real shell and the real command line, and must ask exactly what the spec asks."""

import json
import os
import subprocess
import sys

import pytest

from localgen_tui.session.snippets import as_command, as_python
from localgen_tui.session.spec import ConstraintText, RunSpec
from tests.platforms import posix_only

NASTY = "-x 'a' \"b\" $HOME `id` $(id) !! \\n \\ %s * é😀\u2028\t\x1b[31m\r\n'''\"\"\"\nEND_OF_PROGRAM\n "
RECORDER = """
import json, localgen

class Recorder:
    warnings = ()
    def __init__(self, name=None, progress=None, prompt_cache=None, **options):
        self.asked = {"model": name, **options}
        self.vocabulary = localgen.Vocabulary([bytes([byte]) for byte in range(256)] + [b""], [256])
    def __enter__(self): return self
    def __exit__(self, *_): pass
    def generate(self, prompt, constraint=None, **options):
        described = constraint and [constraint.kind, constraint.source, constraint.example()]
        asked = {**self.asked, "prompt": prompt, "constraint": described, **options}
        with open("asked.json", "w") as file:
            json.dump({name: value for name, value in asked.items() if value is not None}, file)
        raise SystemExit(0)
    stream = generate

localgen.load = Recorder
"""
EVERY_SETTING = {
    "temperature": 0.5,
    "top_k": 3,
    "top_p": 0.9,
    "min_p": 0.1,
    "repeat_penalty": 1.1,
    "max_tokens": 50,
    "recover": False,
    "stop": "'\n",
    "think_tokens": 9,
    "show_schema": False,
    "context": 512,
    "threads": 1,
    "gpu_layers": -1,
    "whitespace": "indent",
    "key_order": "any",
    "extra_keys": True,
    "formats": False,
    "start": "top",
}
SPECS = {
    "schema": RunSpec(
        ConstraintText("json_schema", json.dumps({"const": {"a": NASTY}})),
        NASTY,
        NASTY,
        settings=EVERY_SETTING,
        model="-my 'model'.gguf",
        pinned={"seed": -3, "prefix": [1, 2], "think": NASTY},
    ),
    "conversation": RunSpec(
        ConstraintText("grammar", 'top ::= "\'" [a-z]\n# $x'), "-", turns=((NASTY, "\0"),), settings=EVERY_SETTING
    ),
    "one choice": RunSpec(
        ConstraintText("choice", "a, 'b'\n"), "--help", settings={"think": False, "deterministic": False}
    ),
    "yaml": RunSpec(ConstraintText("json_schema", "type: integer"), "-", pinned={"logit_bias": {2: 1e6}}),
    "NUL": RunSpec(ConstraintText("regex", "-\\d'\0"), NASTY + "\0", settings={"raw": True}),
    "long": RunSpec(ConstraintText("none"), "word " * 40_000),
}


@pytest.mark.parametrize("name", SPECS)
@posix_only
def test_copied_code_asks_the_same(name, tmp_path):
    spec = SPECS[name]
    (tmp_path / "sitecustomize.py").write_text(RECORDER)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    constraint = spec.constraint.build(spec.settings)
    expected = {
        **({"model": spec.model} if spec.model else {}),
        **({"constraint": [constraint.kind, constraint.source, constraint.example()]} if constraint else {}),
        "prompt": spec.messages() if spec.turns else spec.prompt,
        **spec.load_options(),
        **spec.generate_options(),
    }
    for program, text in (("sh", as_command(spec)), (sys.executable, as_python(spec))):
        assert all(character.isprintable() or character == "\n" for character in text)
        (tmp_path / "pasted").write_text(text, encoding="utf-8")
        subprocess.run([program, "pasted"], env=environment, check=True)
        asked = json.loads((tmp_path / "asked.json").read_text())
        (tmp_path / "asked.json").unlink()
        if isinstance(asked.get("stop"), list):
            (asked["stop"],) = asked["stop"]
        if asked["prompt"] == spec.messages():
            asked["prompt"] = expected["prompt"]
        assert asked == json.loads(json.dumps(expected))
