"""Programs written against the release keep working: its names, arguments, flags, routes and statuses all stay."""

import json
import signal

import pytest

import localgen
from tests.platforms import posix_only
from tests.released import surface
from tests.released.surface import FIXTURES, MODEL, invoke, start

RELEASED = json.loads((FIXTURES / "surface.json").read_text())


def takes_every_call(old, new):
    """Whether each call that the parameters `old` took means the same to the parameters `new`."""
    old, new = ([one for one in parameters.split("; ") if one] for parameters in (old, new))
    positional = old[: min(old.index(mark) if mark in old else len(old) for mark in ("*", "**"))]
    optional_now = {one.partition("=")[0]: one for one in new}
    kept = [one if "=" in one else optional_now.get(one, one) for one in old if one != "*"]
    added = [one for one in new if one not in (*kept, "*", "**")]
    in_order = new[: len(positional)] == kept[: len(positional)]
    return in_order and set(kept) <= set(new) and all("=" in one for one in added)


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        ("a; b=1; *; c=2; **", True),
        ("a=0; b=1; d=3; c=2; *; e=4; **", True),
        ("z; b=1; *; c=2; **", False),
        ("a/; b=1; *; c=2; **", False),
        ("a; *; b=1; c=2; **", False),
        ("a; d=3; b=1; *; c=2; **", False),
        ("a; b=2; *; c=2; **", False),
        ("a; b; *; c=2; **", False),
        ("a; b=1; *; c=2; d; **", False),
        ("a; b=1; **", False),
        ("a; b=1; *; c=2", False),
    ],
)
def test_the_comparison_passes_only_additions(new, compatible):
    assert takes_every_call("a; b=1; *; c=2; **", new) == compatible


def test_python_names_and_parameters():
    released, current = RELEASED["python_api"], surface.python_api()
    assert sorted(released.keys() - current.keys()) == []
    changed = {
        name: (old, current[name])
        for name, old in released.items()
        if old is not None and (current[name] is None or not takes_every_call(old, current[name]))
    }
    assert changed == {}
    assert isinstance(localgen.__version__, str)


@pytest.mark.parametrize("part", ["named_values", "commands", "printed_keys", "routes"])
def test_nothing_is_gone(part):
    assert sorted(set(RELEASED[part]).difference(getattr(surface, part)())) == []


@pytest.mark.parametrize(
    ("status", "arguments"),
    [
        (0, ["check", "--regex", "a", "a"]),
        (0, ["run", "Count.", "--no-stdin", "--regex", "[0-9]+!", "--max-tokens", 2, "-m", MODEL, "--threads", 1]),
        (1, ["check", "--regex", "("]),
        (1, ["run", "Count.", "--no-stdin", "--model", "absent.gguf"]),
        (2, ["check", "--no-such-flag"]),
        (2, ["run", "Count.", "--json", "--regex", "a"]),
        (3, ["check", "--regex", "a", "b"]),
        (3, ["batch", "-", "--input-format", "jsonl", "--regex", "a", "--model", MODEL, "--threads", 1]),
    ],
)
def test_exit_statuses(status, arguments):
    assert invoke(*arguments, stdin='{"text": ""}\n' if "-" in arguments else None).exit_code == status


@pytest.mark.parametrize("status", [pytest.param(130, marks=posix_only), 141])
def test_exit_statuses_of_ctrl_c_and_a_closed_pipe(status, request):
    # A shell's background job ignores SIGINT, and the child would inherit that.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    with start("check", "--regex", "a", "--no-stdin", "--examples", 10**7) as child:
        assert child.stdout.readline() == "a\n"
        if status == 130:
            child.send_signal(signal.SIGINT)
            child.stdout.read()
        child.stdout.close()
        assert child.wait(60) == status


def test_localgen_debug_shows_the_traceback():
    with start("check", "--regex", "(", LOCALGEN_DEBUG="1") as child:
        assert "Traceback" in child.communicate()[1]


def test_variables_choose_the_cache_and_the_model(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALGEN_CACHE", str(tmp_path))
    monkeypatch.setenv("LOCALGEN_MODEL", str(MODEL))
    assert (localgen.models.cache_folder(), localgen.models.path()) == (tmp_path, MODEL)


def test_localgen_offline_turns_downloads_off():
    with pytest.raises(localgen.ModelError, match="LOCALGEN_OFFLINE"):
        localgen.models.path("smollm2-135m")
