"""Which model is used when none is named. Nobody who has one of the defaults is made to download the other."""

import asyncio
import json

import pytest

from localgen import ModelError, load, models
from tests.cli.commands import invoke
from tests.store.checkpoints import GRANITE_4, build_checkpoint
from tests.tui.driving import workbench

GRANITE, SMOLLM2 = "granite-4.0-350m", "smollm2-360m"
LARGE = "granite-3.3-2b"
FILES = {
    GRANITE: ("ibm-granite/granite-4.0-350m-GGUF", "granite-4.0-350m-Q8_0.gguf"),
    SMOLLM2: ("HuggingFaceTB/SmolLM2-360M-Instruct-GGUF", "smollm2-360m-instruct-q8_0.gguf"),
}


@pytest.fixture(autouse=True)
def _published(hub, tiny):
    for repository, file in FILES.values():
        hub.repositories[repository] = {file: tiny}


def snapshot(home, repository):
    return home / "hf/hub" / f"models--{repository.replace('/', '--')}" / "snapshots/abc"


def put(path, content):
    path.parent.mkdir(parents=True)
    path.write_bytes(content)


def assert_default(name, **where):
    assert models.default(**where) == models.show(**where).name == name
    assert [info.name for info in models.list(**where) if info.default] == [name]
    if not where:
        assert invoke("models", "default").stdout == f"{name}\n"
        assert json.loads(invoke("models", "show", "--json").stdout)["name"] == name
        assert f"{name} (default)" in invoke("models", "list").stdout


@pytest.fixture
def roomy(hub, tiny, monkeypatch):
    hub.repositories["ibm-granite/granite-3.3-2b-instruct-GGUF"] = {"granite-3.3-2b-instruct-Q8_0.gguf": tiny}
    monkeypatch.setattr("localgen.store.memory.total_memory", lambda: 8 * 10**9)


def news():
    with load(threads=1) as model:
        return [each for each in model.warnings if LARGE in each and "pull" in each]


def test_a_new_user_with_enough_memory_gets_the_large_model(roomy):
    assert_default(LARGE)
    assert news() == []
    assert models.path().name == "granite-3.3-2b-instruct-Q8_0.gguf"


@pytest.mark.parametrize("name", [GRANITE, SMOLLM2])
def test_who_has_a_model_keeps_it_and_is_told_once(roomy, hub, name):
    models.pull(name)
    hub.requests.clear()
    assert_default(name)
    assert (len(news()), news(), hub.requests) == (1, [], [])
    models.pull(LARGE)
    assert_default(LARGE)


def test_who_chose_a_model_or_lacks_the_memory_is_not_told(request):
    models.pull(GRANITE)
    assert news() == []
    request.getfixturevalue("roomy")
    models.set_default(GRANITE)
    assert news() == []


def test_a_new_user_with_little_memory_gets_the_small_granite(monkeypatch):
    assert_default(GRANITE)
    with monkeypatch.context() as patch:
        patch.setenv("LOCALGEN_OFFLINE", "1")
        with pytest.raises(ModelError, match=f"{GRANITE} is not on this machine"):
            load()
    assert models.path().name == FILES[GRANITE][1]
    assert models.chosen_default() is None


@pytest.mark.parametrize("place", ["localgen", "hub cache", "LM Studio", "models folder"])
@pytest.mark.parametrize("offline", ["0", "1"])
def test_smollm2_stays_while_it_is_the_only_one_on_disk(home, hub, tiny, monkeypatch, place, offline):
    repository, file = FILES[SMOLLM2]
    if place == "localgen":
        path = models.path(SMOLLM2)
    else:
        path = {
            "hub cache": snapshot(home, repository) / file,
            "LM Studio": home / ".lmstudio/models" / repository / file,
            "models folder": home / "models" / f"{SMOLLM2}.gguf",
        }[place]
        put(path, tiny)
    hub.requests.clear()
    monkeypatch.setenv("LOCALGEN_OFFLINE", offline)
    assert_default(SMOLLM2)
    with load(threads=1) as model:
        assert model.path == models.pull().path == path
    assert hub.requests == []


def test_safetensors_on_disk_come_before_a_download_and_after_a_gguf(home, hub):
    build_checkpoint(snapshot(home, "HuggingFaceTB/SmolLM2-360M-Instruct"))
    assert_default(SMOLLM2)
    models.path()
    build_checkpoint(snapshot(home, "ibm-granite/granite-4.0-350m"), **GRANITE_4)
    assert_default(SMOLLM2)
    models.remove(SMOLLM2)
    assert_default(GRANITE)
    assert hub.requests == []


def test_a_tokenizer_or_half_a_download_is_no_model(home):
    put(snapshot(home, "HuggingFaceTB/SmolLM2-360M-Instruct") / "tokenizer.json", b"{}")
    assert_default(GRANITE)
    models.pull(SMOLLM2)
    put(home / "cache/partial" / GRANITE / "half", b"GGUF")
    assert_default(SMOLLM2)


def test_pulling_granite_makes_it_the_default_and_says_so():
    models.pull(SMOLLM2)
    assert f"default model is now {GRANITE}, in place of {SMOLLM2}" in invoke("models", "pull", GRANITE).stderr
    assert_default(GRANITE)
    assert "default model" not in invoke("models", "pull", SMOLLM2).stderr
    assert f"default model is now {SMOLLM2}" in invoke("models", "remove", GRANITE).stderr
    assert_default(SMOLLM2)


@pytest.mark.parametrize(("chosen", "other"), [(SMOLLM2, GRANITE), (GRANITE, SMOLLM2)])
def test_a_chosen_default_stays(monkeypatch, chosen, other):
    models.set_default(chosen)
    models.pull(other)
    assert_default(chosen)
    assert models.chosen_default() == chosen
    monkeypatch.setenv("LOCALGEN_MODEL", other)
    assert_default(other)


def test_each_cache_folder_has_its_own_default(home, hub):
    path = models.path(SMOLLM2, cache_dir=home / "app")
    assert_default(GRANITE)
    models.pull(GRANITE)
    hub.requests.clear()
    assert_default(SMOLLM2, cache_dir=home / "app")
    with load(cache_dir=home / "app", threads=1) as model:
        assert model.path == path
    assert hub.requests == []


@pytest.mark.parametrize("on_disk", [[SMOLLM2], [SMOLLM2, GRANITE]])
def test_the_workbench_loads_the_same_default(hub, on_disk):
    for name in on_disk:
        models.pull(name)
    hub.requests.clear()

    async def launch():
        async with workbench() as user:
            await user.sees(f"● {on_disk[-1]}")
            assert user.session.runner.host.model.path == models.path()

    asyncio.run(launch())
    assert hub.requests == []
