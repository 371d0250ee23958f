import os
import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import errors

from localgen import ModelError, models
from tests.llama_oracle import llama_oracle
from tests.platforms import posix_only
from tests.store.stand_in_hub import TOKEN
from tests.tiny_models import build_model

REPOSITORY, FILE, NAME = "acme/tiny-GGUF", "tiny-q4_k_m.gguf", "acme/tiny-GGUF:Q4_K_M"
PULL = f"""
import sys, localgen
try:
    print("done", localgen.models.pull({NAME!r}, progress=lambda step: print(step.done, step.total, flush=True)).path)
except localgen.ModelError as error:
    print("error", error)
"""


@pytest.fixture(autouse=True)
def _published(hub, tiny):
    others = {"tiny-Q8_0.gguf": tiny + bytes(32), "mtp-tiny-Q8_0.gguf": b"a draft", "README.md": b"Hello"}
    hub.repositories[REPOSITORY] = {FILE: tiny, **others}


def start_pull(prelude=""):
    return subprocess.Popen(
        [sys.executable, "-c", prelude + PULL], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def wait_for(process, condition):
    assert any(condition(*line.split()[:2]) for line in process.stdout), process.stderr.read()


def downloaded():
    return [info.name for info in models.list() if info.downloaded]


def cancel_halfway(hub, name=NAME):
    hub.faults = ["stall"]
    cancel = threading.Event()
    with pytest.raises(ModelError, match="cancelled"):
        models.pull(name, cancel=cancel, progress=lambda step: step.done and threading.Timer(0.1, cancel.set).start())


def test_pull_reports_progress_and_then_needs_no_network(hub, tiny):
    steps = []
    info = models.pull(NAME, progress=steps.append)
    assert info.path.read_bytes() == tiny
    assert (info.name, info.size, info.origin, info.removable, info.problem) == (
        NAME,
        len(tiny),
        "localgen",
        True,
        None,
    )
    assert steps[-1] == models.Progress("download", NAME, len(tiny), len(tiny))
    assert [step.done for step in steps] == sorted(step.done for step in steps) and steps[0].done == 0

    hub.requests.clear()
    link = f"https://huggingface.co/{REPOSITORY}/resolve/main/{FILE}?download=true"
    for spelling in (NAME, NAME.lower(), f"hf.co/{NAME}", f"{REPOSITORY}:{FILE}", link, REPOSITORY):
        assert models.path(spelling) == models.pull(spelling).path == info.path
    assert hub.requests == []


def test_the_official_client_gets_the_same_file_and_its_copy_is_used_in_place(hub, home, tiny):
    theirs = huggingface_hub.hf_hub_download(REPOSITORY, FILE, endpoint=hub.url, cache_dir=home / "hf" / "hub")
    hub.requests.clear()
    info = models.pull(NAME)
    assert (str(info.path), info.origin, info.path.read_bytes()) == (theirs, "Hugging Face cache", tiny)
    with pytest.raises(ModelError, match="removes only its own"):
        models.remove(NAME)
    assert hub.requests == [] and info.path.exists()


@pytest.mark.parametrize(
    ("repository", "their_error", "message"),
    [
        (REPOSITORY, errors.GatedRepoError, "is gated. Accept its terms at .* HF_TOKEN"),
        ("acme/absent", errors.RepositoryNotFoundError, "acme/absent was not found.*Check the spelling"),
    ],
)
def test_refusals_are_read_as_the_official_client_reads_them(hub, home, repository, their_error, message):
    hub.gated.add(REPOSITORY)
    with pytest.raises(their_error):
        huggingface_hub.hf_hub_download(repository, FILE, endpoint=hub.url, cache_dir=home / "theirs")
    with pytest.raises(ModelError, match=message):
        models.pull(f"{repository}:Q4_K_M")


def test_a_token_opens_a_gated_repository_and_stays_with_the_hub(hub, monkeypatch):
    hub.gated.add(REPOSITORY)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert models.pull(NAME).downloaded
    assert [headers["Authorization"] for headers in hub.downloads] == [None]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("acme/odd", "ambiguous. Name one of these: acme/odd:F16, acme/odd:Q5_0$"),
        (f"{REPOSITORY}:Q4_K", f"has no Q4_K. It has: {REPOSITORY}:Q8_0, {NAME}$"),
        ("acme/plain:Q8_0", "holds no GGUF.*localgen models import acme/plain"),
        ("acme/half:Q8_0", "lacks half-Q8_0-00002-of-00002.gguf"),
        ("acme/broken", "cannot be used: broken.gguf is not a GGUF file"),
    ],
)
def test_references_that_name_no_one_model(hub, name, message):
    hub.repositories["acme/odd"] = {"odd-F16.gguf": b"", "odd-Q5_0.gguf": b""}
    hub.repositories["acme/plain"] = {"model.safetensors": b""}
    hub.repositories["acme/half"] = {"half-Q8_0-00001-of-00002.gguf": b""}
    hub.repositories["acme/broken"] = {"broken.gguf": b"nonsense"}
    with pytest.raises(ModelError, match=message):
        models.pull(name)
    assert downloaded() == []


def test_a_split_model_arrives_whole(hub, tmp_path):
    build_model(tmp_path / "big-F16.gguf", split_max_tensors=8)
    shards = {f"F16/{path.name}": path.read_bytes() for path in tmp_path.glob("big-*")}
    hub.repositories[REPOSITORY] |= shards
    info = models.pull(f"{REPOSITORY}:f16")
    assert (len(shards), info.size, info.problem) == (3, sum(map(len, shards.values())), None)
    with llama_oracle(info.path, weights=True) as oracle:
        assert oracle.logits([1]).any()
    assert models.remove(info.name) == info.size


def test_a_catalogue_name_fetches_its_quantization(hub, tiny):
    hub.repositories["Qwen/Qwen3-4B-GGUF"] = {"Qwen3-4B-Q4_K_M.gguf": tiny, "Qwen3-4B-Q8_0.gguf": b""}
    path = models.path("Qwen3-4B")
    assert (path.read_bytes(), downloaded()) == (tiny, ["qwen3-4b"])
    assert models.path("Qwen/Qwen3-4B-GGUF:Q4_K_M", download=False) == path


def test_a_catalogue_name_can_ask_for_another_format(hub, tiny):
    hub.repositories["Qwen/Qwen3-4B-GGUF"] = {"Qwen3-4B-Q4_K_M.gguf": tiny, "Qwen3-4B-Q6_K.gguf": tiny}
    assert models.show("qwen3-4b:Q6_K").size > models.show("qwen3-4b:q4_k_m").size == models.show("qwen3-4b").size
    models.set_default("Qwen3-4B:q6_k")
    path = models.path()
    assert (path.name, downloaded()) == ("Qwen3-4B-Q6_K.gguf", ["qwen3-4b-q6_k"])
    assert models.path("qwen3-4b:Q6_K", download=False) == path
    with pytest.raises(ModelError, match=r"has no Q2_K\. It has: .*Q6_K"):
        models.path("qwen3-4b:Q2_K")
    with pytest.raises(ModelError, match="no model named 'qwen3-4b:Q7'"):
        models.path("qwen3-4b:Q7")
    assert models.remove("qwen3-4b:Q6_K") and downloaded() == []


@pytest.mark.parametrize("faults", [["cut"] * 6, ["cut", "ignore range"], [503, 429, "cut"]], ids=str)
def test_a_shaky_connection_is_ridden_out(hub, tiny, faults):
    hub.faults = list(faults)
    assert models.path(NAME).read_bytes() == tiny
    assert hub.faults == [] and hub.downloads[-1]["Range"]


def test_a_connection_that_stays_down_keeps_what_arrived(hub, tiny):
    hub.faults = ["cut", 503, 503, 503]
    with pytest.raises(ModelError, match=r"HTTP 503.*try again to resume"):
        models.pull(NAME)
    assert models.path(NAME).read_bytes() == tiny
    assert hub.downloads[-1]["Range"] == f"bytes={len(tiny) // 2}-"


def test_a_wrong_hash_is_never_stored(hub, tiny):
    hub.faults = ["flip"]
    with pytest.raises(ModelError, match="arrived damaged"):
        models.pull(NAME)
    assert downloaded() == []
    assert models.path(NAME).read_bytes() == tiny


def test_cancel_does_not_wait_for_a_silent_server(hub, tiny):
    cancel_halfway(hub)
    assert downloaded() == []
    assert models.remove(NAME) == len(tiny) // 2


@pytest.mark.parametrize("change", ["part", "upstream"])
def test_an_outdated_part_is_not_resumed_into_the_model(hub, home, tiny, change):
    cancel_halfway(hub)
    if change == "part":
        next(home.rglob("*.part")).write_bytes(b"rubbish")
    else:
        hub.repositories[REPOSITORY][FILE] = tiny.replace(b"tiny", b"mini")
    assert models.path(NAME).read_bytes() == hub.repositories[REPOSITORY][FILE]
    assert list(home.rglob("*.part")) == []


def test_a_download_killed_halfway_resumes(hub, tiny):
    hub.faults = ["stall"]
    with start_pull() as process:
        wait_for(process, lambda done, total: done != "0")
        process.kill()
    assert downloaded() == []
    assert models.path(NAME).read_bytes() == tiny
    assert hub.downloads[-1]["Range"]


def test_two_processes_download_once_and_print_nothing(hub, tiny):
    hub.faults = ["stall"]
    with start_pull() as first:
        wait_for(first, lambda done, total: done != "0")
        # This process is the second. Once it reports that it is waiting, let the first go on.
        path = models.path(f"{REPOSITORY}:{FILE}", progress=lambda step: step.total or hub.released.set())
        output, complaints = first.communicate()
    assert (output.splitlines()[-1], complaints) == (f"done {path}", "")
    assert path.read_bytes() == tiny
    assert [headers["Range"] for headers in hub.downloads] == [None, f"bytes={len(tiny) // 2}-"]


def test_a_bare_repository_is_guessed_at_for_loading_but_not_for_removing(hub, tiny):
    hub.repositories["acme/two"] = {"two-Q8_0.gguf": tiny, "two-Q4_K_M.gguf": tiny}
    assert models.pull("acme/two").name == "acme/two:Q4_K_M"
    models.pull("acme/two:Q8_0")
    with pytest.raises(ModelError, match="ambiguous"):
        models.remove("acme/two")
    assert len(downloaded()) == 2


@posix_only
def test_a_disk_that_fills_up_loses_nothing(hub, tiny):
    output, complaints = start_pull(
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    ).communicate()
    assert "error cannot write" in output and "LOCALGEN_CACHE" in output and complaints == ""
    assert downloaded() == []
    assert models.path(NAME).read_bytes() == tiny
    assert hub.downloads[-1]["Range"] == "bytes=50000-"


def test_a_disk_without_room_is_noticed_first(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(ModelError, match=r"needs [\d.]+ kB and the disk has 1\.0 kB free"):
        models.pull(NAME)
    assert hub.downloads == []


def test_a_cache_that_cannot_be_written(home):
    (home / "file").touch()
    with pytest.raises(ModelError, match=r"cannot write .* set LOCALGEN_CACHE"):
        models.pull(NAME, cache_dir=home / "file" / "cache")


def test_using_a_stored_model_writes_nothing(home):
    """So a read-only cache serves."""
    path = models.path(NAME)
    shutil.rmtree(home / "cache" / "locks")
    before = {entry: entry.stat().st_mtime_ns for entry in home.rglob("*")}
    assert models.path(NAME) == models.show(NAME).path == models.pull(NAME).path == path
    assert {entry: entry.stat().st_mtime_ns for entry in home.rglob("*")} == before


def test_no_network(hub):
    hub.close()
    with pytest.raises(ModelError, match=r"cannot reach http://127\.0\.0\.1.*check the network"):
        models.path(None)


def test_downloads_can_be_turned_off(hub, monkeypatch):
    with pytest.raises(ModelError, match="downloads are turned off"):
        models.path(NAME, download=False)
    monkeypatch.setenv("LOCALGEN_OFFLINE", "1")
    with pytest.raises(ModelError, match="LOCALGEN_OFFLINE"):
        models.pull(NAME)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
        models.path(NAME, download=True)
    assert hub.requests == []


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + b"?"], ids=["cut", "changed"])
def test_a_damaged_copy_is_reported_and_pull_repairs_it(tiny, damage):
    path = models.path(NAME)
    path.write_bytes(damage(tiny))
    with pytest.raises(ModelError, match=f"damaged.*Run `localgen models pull {NAME}`"):
        models.path(NAME)
    assert models.pull(NAME).path.read_bytes() == tiny


def test_pull_finds_damage_that_left_the_date_alone(tiny):
    path = models.path(NAME)
    modified = path.stat().st_mtime_ns
    path.write_bytes(tiny[:-1] + b"?")
    os.utime(path, ns=(modified, modified))
    assert models.pull(NAME).path.read_bytes() == tiny


def test_a_copied_cache_still_serves(hub, home):
    models.pull(NAME)
    shutil.copytree(home / "cache", home / "copy", copy_function=shutil.copyfile)
    assert models.path(NAME, cache_dir=home / "copy", download=False).is_relative_to(home / "copy")


def test_a_deleted_copy_is_fetched_again(tiny):
    models.path(NAME).unlink()
    assert downloaded() == []
    assert models.path(NAME).read_bytes() == tiny


def test_remove_spares_what_the_user_put_beside_a_model(tiny):
    path = models.path(NAME)
    mine = path.with_name("mine.gguf")
    mine.write_bytes(tiny)
    models.set_default(NAME)
    with pytest.raises(ModelError, match="removes only its own"):
        models.remove(mine)
    assert models.remove(path) == len(tiny)
    assert list(path.parent.iterdir()) == [mine]
    assert models.default() == "granite-4.0-350m"
    with pytest.raises(ModelError, match="not downloaded"):
        models.remove(NAME)


def test_a_receipt_from_a_newer_localgen_is_left_alone():
    path = models.path(NAME)
    path.with_name("receipt.json").write_text('{"version": 2}')
    for call in (models.path, models.pull, models.remove):
        with pytest.raises(ModelError, match="newer localgen"):
            call(NAME)
    assert path.exists() and downloaded() == []
