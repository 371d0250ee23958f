"""The hook's lists. scripts/check_frozen.py freezes and runs a real app, which takes minutes."""

import runpy
from pathlib import Path

import pytest

import localgen
from localgen.freezing import hook_dirs


def test_the_hook_covers_what_imports_do_not_show():
    pytest.importorskip("PyInstaller")
    hook = runpy.run_path(str(Path(hook_dirs()[0], "hook-localgen.py")))
    behind_the_api = {getattr(getattr(localgen, name), "__module__", "localgen.models") for name in localgen.__all__}
    assert {name for name in behind_the_api if "localgen" in name} <= set(hook["hiddenimports"])
    assert "localgen.server" not in hook["hiddenimports"]
    libraries = {Path(source).name.removeprefix("lib").split(".")[0] for source, _ in hook["binaries"]}
    assert {"llama", "ggml", "ggml-base"} <= libraries
    assert all(Path(source).exists() for source, _ in hook["datas"])
