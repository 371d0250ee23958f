import json
import re
import sys

import pytest

from localgen.doctor import checks, examination, examine
from localgen.doctor.facts import without_secrets
from tests.cli.commands import invoke
from tests.platforms import posix_only

TOKEN = "hf_a1b2c3d4e5f6"


@pytest.fixture
def in_this_process(monkeypatch):
    """As in a frozen application, which is also quicker."""
    monkeypatch.setattr(sys, "frozen", True, raising=False)


@pytest.fixture
def break_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    # An editable install's hook would outrank the path.
    first = "import importlib.machinery, sys; sys.meta_path.insert(0, importlib.machinery.PathFinder)"
    (tmp_path / "sitecustomize.py").write_text(first)
    return lambda name, source: (tmp_path / f"{name}.py").write_text(source)


def verdicts(facts, verdict):
    return {fact.topic: fact.text for fact in facts if fact.verdict == verdict}


def test_with_no_model_it_tests_llama_cpp_and_tells_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALGEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LOCALGEN_MODEL", "https://huggingface.co/acme/x/resolve/main/x.gguf?token=sesame")
    for name in ("HF_TOKEN", "LOCALGEN_API_KEY"):
        monkeypatch.setenv(name, TOKEN)
    result = invoke("doctor", "--threads", 1)
    assert (result.exit_code, result.stderr) == (0, "")
    for topic in ("python", "llama.cpp", "backend", "features available", "features used", "memory", "model cache"):
        assert re.search(rf"^{topic}  +\w|^{topic}  +[~/]", result.stdout, re.MULTILINE), topic
    assert "warning: acme/x:x.gguf is not downloaded" in result.stdout and "HF_TOKEN is set" in result.stdout
    assert re.search(r"self-test +passed: a model of random weights wrote \d{4}-\d\d-\d\d", result.stdout)
    assert TOKEN not in result.stdout and "sesame" not in result.stdout
    assert not (tmp_path / "cache").exists()


def test_it_tests_the_model_that_is_named(in_this_process, tiny_path, tmp_path):
    facts = json.loads(invoke("doctor", "--model", tiny_path, "--threads", 1, "--json").stdout)
    assert facts[-1]["text"].startswith("passed: tiny wrote") and facts[-1]["verdict"] == "ok"
    (tmp_path / "cut.gguf").write_bytes(tiny_path.read_bytes()[:-100])
    result = invoke("doctor", "--model", tmp_path / "cut.gguf")
    assert result.exit_code == 3 and re.search("self-test +error: .*truncated", result.stdout)


def test_a_kernel_and_a_llama_cpp_that_cannot_be_loaded_are_both_named(break_module, tmp_path, monkeypatch):
    break_module("_localgen_kernel", "raise ImportError('wrong architecture')")
    monkeypatch.setenv("LLAMA_CPP_LIB_PATH", str(tmp_path))
    facts = list(examine())
    errors = verdicts(facts, "error")
    assert errors["kernel"] == "ImportError: wrong architecture; reinstall localgen"
    assert re.fullmatch("FileNotFoundError: .*'llama' not found; reinstall llama-cpp-python", errors["llama.cpp"])
    assert {"python", "memory", "model cache"} <= set(verdicts(facts, "ok"))


@posix_only
def test_a_crash_in_native_code_is_reported_and_the_next_check_runs(break_module, monkeypatch):
    crash = "import os, resource, signal; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.kill(os.getpid(), 4)"
    break_module("llama_cpp", crash)
    monkeypatch.setattr(examination, "CHECKS", ["llama.cpp", "versions"])
    facts = list(examine())
    assert "illegal instruction" in verdicts(facts, "error")["llama.cpp"] and "python" in verdicts(facts, "ok")


def test_a_check_that_hangs_is_ended(break_module, monkeypatch):
    break_module("llama_cpp", "import time; time.sleep(600)")
    monkeypatch.setattr(examination, "CHECKS", ["llama.cpp"])
    monkeypatch.setattr(examination, "PATIENCE_SECONDS", 0.2)
    assert "gave no answer" in verdicts(examine(), "error")["llama.cpp"]


def test_a_build_that_leaves_the_processor_idle_earns_a_warning(monkeypatch):
    monkeypatch.setattr(checks, "_available_features", lambda: ["AVX", "AVX2"])
    monkeypatch.setattr(
        "llama_cpp.llama_print_system_info", lambda: b"CUDA : AVX2 = 1 | CPU : SSE3 = 1 | REPACK = 1 | "
    )
    facts = list(checks.run_check("llama.cpp", checks.Patient(None, None, None)))
    assert verdicts(facts, "ok")["features used"].startswith("SSE3 REPACK, on ")
    assert "built without AVX2" in verdicts(facts, "warning")["features used"]


def test_what_is_hidden(monkeypatch):
    for name, value in [("HOME", "/home/ada"), ("USERPROFILE", "/home/ada"), ("MY_SECRET", TOKEN), ("A_KEY", "1")]:
        monkeypatch.setenv(name, value)
    text = f"/home/ada/m1.gguf /home/adam https://ada:pw@host/a?token=x {TOKEN}"
    assert without_secrets(text) == "~/m1.gguf /home/adam https://host/a (hidden)"
