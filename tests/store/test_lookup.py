import json
import os
from pathlib import Path

import pytest

from localgen import ModelError, models
from localgen.store.catalogue import catalogue
from localgen.store.references import HubReference, choose_file, parse_reference
from tests.tiny_models import build_model

pytestmark = pytest.mark.usefixtures("home")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def put_in_ollama(root, name, digest, content):
    layers = [("template", "sha256:00"), ("model", f"sha256:{digest}")]
    layers = [{"mediaType": f"application/vnd.ollama.image.{kind}", "digest": digest} for kind, digest in layers]
    put(root / "manifests" / name, {"schemaVersion": 2, "layers": layers})
    return put(root / "blobs" / f"sha256-{digest}", content)


def find(name):
    return models.path(name, download=False)


def test_models_of_other_programs_are_found_and_used_in_place(home, tiny):
    ollama, snapshot = home / ".ollama/models", home / "hf/hub/models--acme--chat-GGUF/snapshots/abc"
    put(home / ".lmstudio/settings.json", {"downloadsFolder": str(home / "big disk")})
    put(ollama / "manifests/registry.ollama.ai/library/broken/latest", b"{")
    put(home / ".lmstudio-home-pointer", f"{home / 'studio'}\r\n".encode())
    put(snapshot / "mtp-chat.q8_0.gguf", tiny)
    put(snapshot / "mmproj-chat-F16.gguf", tiny)
    expected = {
        "dropped": ("models folder", put(home / "bundled/dropped.gguf", tiny)),
        "Mine": ("models folder", put(home / "models/sub/Mine.gguf", tiny)),
        "acme/chat-GGUF:Q8_0": ("Hugging Face cache", put(snapshot / "chat.q8_0.gguf", tiny)),
        "llama3.2:1b": ("Ollama", put_in_ollama(ollama, "registry.ollama.ai/library/llama3.2/1b", "a1", tiny)),
        "me/tuned:latest": ("Ollama", put_in_ollama(ollama, "registry.ollama.ai/me/tuned/latest", "a2", tiny)),
        "hf.co/acme/x:Q6_K": ("Ollama", put_in_ollama(ollama, "hf.co/acme/x/Q6_K", "a3", tiny)),
        "lms/one:Q4_0": ("LM Studio", put(home / ".lmstudio/models/lms/one/one-Q4_0.gguf", tiny)),
        "lms/moved:Q4_0": ("LM Studio", put(home / "studio/models/lms/moved/moved-Q4_0.gguf", tiny)),
        "lms/two:two.gguf": ("LM Studio", put(home / "big disk/lms/two/two.gguf", tiny)),
    }
    assert {info.name: (info.origin, info.path) for info in models.list() if info.downloaded} == expected
    for name, (_, path) in expected.items():
        assert find(name) == path
        with pytest.raises(ModelError, match="removes only its own"):
            models.remove(name)
        assert path.exists()
    aliases = {"mine.gguf": "Mine", "me/tuned": "me/tuned:latest", "acme/x:q6_k": "hf.co/acme/x:Q6_K"}
    for alias, name in {**aliases, "one-q4_0": "lms/one:Q4_0", "lms/two": "lms/two:two.gguf"}.items():
        assert find(alias) == expected[name][1]


def test_the_current_revision_in_the_hub_cache_wins(home, tiny):
    repository = home / "hf/hub/models--acme--chat"
    paths = [put(repository / "snapshots" / commit / "chat-Q8_0.gguf", tiny) for commit in "abc"]
    put(repository / "refs/main", b"b")
    assert find("acme/chat:Q8_0") == paths[1]


def test_a_catalogue_model_in_the_hub_cache_is_listed_once(home, tiny):
    path = put(home / "hf/hub/models--Qwen--Qwen3-4B-GGUF/snapshots/a/Qwen3-4B-Q4_K_M.gguf", tiny)
    assert find("qwen3-4b") == path
    assert [(info.name, info.path) for info in models.list() if "qwen3-4b" in info.name.lower()] == [("qwen3-4b", path)]


def test_every_listed_name_leads_to_its_own_file(home, tiny):
    for folder in ("models/a", "models/b", ".lmstudio/models/x/one", ".lmstudio/models/x/two"):
        put(home / folder / ("same.gguf" if folder.startswith("models") else "twin.gguf"), tiny)
    listed = [info for info in models.list() if info.downloaded]
    assert len(listed) == 4 and all(find(info.name) == info.path for info in listed)
    with pytest.raises(ModelError, match=r"ambiguous.*x/one:twin\.gguf, x/two:twin\.gguf"):
        find("twin")


def test_paths(home, tiny):
    path = put(home / "my módels/a.gguf", tiny)
    for spelling in (path, str(path), "my módels/a.gguf", "~/my módels/a.gguf", path.parent, "my módels"):
        assert find(spelling) == path
    build_model(home / "split.gguf", split_max_tensors=8)
    assert find("split-00002-of-00003.gguf") == home / "split-00001-of-00003.gguf"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("smolm2-360m", r"Did you mean smollm2-360m\?"),
        ("1.5b", r"Did you mean qwen2\.5-1\.5b\?"),
        ("my-modle", r"Did you mean my-model\?"),
        ("models/my-modle.gguf", r"no file models/my-modle\.gguf\. Did you mean models/my-model\.gguf\?"),
        ("D:/models/mine", "no file D:/models/mine"),
        (Path("smollm2-360m"), "no file smollm2-360m"),
        ("zzz", "localgen models list"),
        ("", "no model named ''"),
        ("x" * 5000, "no model named"),
        ("a\0b", "no model named"),
        ("checkpoint", "localgen models import checkpoint"),
        ("several", r"several models.*a\.gguf, b\.gguf"),
        (7, "name or path"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_wrong_name_gets_help(home, tiny, name, message):
    for file in ("models/my-model.gguf", "checkpoint/model.safetensors", "several/a.gguf", "several/b.gguf"):
        put(home / file, tiny)
    with pytest.raises(ModelError, match=message):
        find(name)


def test_the_default_model(home, tiny, monkeypatch):
    assert models.default() == models.show().name == "granite-4.0-350m"
    path = put(home / "models/here.gguf", tiny)
    models.set_default("here")
    with pytest.raises(ModelError, match="Did you mean"):
        models.set_default("qwen3-4c")
    monkeypatch.chdir(home.parent)
    assert find(None) == path and models.show(path).default

    path.unlink()
    with pytest.raises(ModelError, match=r"default model, set by `localgen models default`.*no file"):
        find(None)
    assert not any(info.default for info in models.list())
    monkeypatch.setenv("LOCALGEN_MODEL", "qwen3-8b")
    assert [info.name for info in models.list() if info.default] == ["qwen3-8b"]
    monkeypatch.delenv("LOCALGEN_MODEL")
    models.set_default(None)
    assert models.default() == "granite-4.0-350m"


def test_damaged_settings_are_named_and_newer_ones_kept():
    path = put(Path(os.environ["XDG_CONFIG_HOME"], "localgen/models.json"), b"{")
    with pytest.raises(ModelError, match=r"models\.json is damaged"):
        models.default()
    models.set_default("qwen3-4b")
    assert models.default() == "qwen3-4b"
    put(path, {"version": 2})
    with pytest.raises(ModelError, match="newer localgen"):
        models.set_default(None)
    assert json.loads(path.read_text()) == {"version": 2}


def test_descriptions(home, tiny):
    put(home / "models/good.gguf", tiny)
    put(home / "models/cut.gguf", tiny[:-100])
    listed = {info.name: info for info in models.list()}
    good = listed["good"]
    assert (good.size, good.quantization, good.context, good.architecture) == (len(tiny), "F32", 2048, "llama")
    assert good.parameters == 299 * 32 + 32 + 2 * (2 * 32 + 4 * 32 * 32 + 3 * 64 * 32)
    assert good == models.show("good") and good.problem is None and not good.removable
    assert "truncated" in listed["cut"].problem
    for name in catalogue().entries:
        assert listed[name].licence and listed[name].size and not listed[name].downloaded
    assert not (home / "cache").exists()


FILES = [
    "m-NVFP4.gguf",
    "m.Q4_K_M.gguf", "m-UD-Q4_K_M.gguf", "m-UD-Q2_K_XL.gguf", "m_q4_0.gguf", "m-Q4_0_4_4.gguf", "m-IQ4_XS.gguf",
    "m-bf16.gguf", "m-fp16.gguf", "m-fp16-00001-of-00002.gguf", "m-fp16-00002-of-00002.gguf", "mmproj-F16.gguf",
    "Q8_0/m-00001-of-00002.gguf", "Q8_0/m-00002-of-00002.gguf", "imatrix.gguf",
]  # fmt: skip


@pytest.mark.parametrize(
    ("selector", "file"),
    [
        ("q4_k_m", "m.Q4_K_M.gguf"),
        ("NVFP4", "m-NVFP4.gguf"),
        ("UD-Q4_K_M", "m-UD-Q4_K_M.gguf"),
        ("Q2_K_XL", "m-UD-Q2_K_XL.gguf"),
        ("Q4_0", "m_q4_0.gguf"),
        ("F16", "m-fp16.gguf"),
        ("BF16", "m-bf16.gguf"),
        ("Q8_0", "Q8_0/m-00001-of-00002.gguf"),
        ("Q8_0/m-00002-of-00002.gguf", "Q8_0/m-00001-of-00002.gguf"),
        ("m-IQ4_XS", "m-IQ4_XS.gguf"),
        ("Q4_XS", None),
        ("Q4_K", None),
        ("imatrix.gguf", None),
    ],
)
def test_choosing_among_the_files_of_a_repository(selector, file):
    assert choose_file(HubReference("a/b", selector), FILES) == file


@pytest.mark.parametrize(
    ("selector", "files", "chosen"),
    [
        (
            "Q8_0",
            [f"{kind}m-Q8_0.gguf" for kind in ("mtp-", "dflash-", "eagle3-", "dspark-", "")],
            -1,
        ),
        ("Q8_0", ["m-mtp-Q8_0.gguf", "MTP/m-Q8_0.gguf", "m-Q8_0-MTP.gguf", "m-Q8_0.gguf"], -1),
        ("Q8_0", ["m-MTP-Q8_0.gguf", "m-Q4_0.gguf"], 0),
        ("Q8_0", ["smtp-helper-Q8_0.gguf"], 0),
        (None, ["m-F16.gguf", "m-Q8_0.gguf", "m-Q4_K_M.gguf"], -1),
        (None, ["m-F16.gguf", "mtp-m-Q4_K_M.gguf", "m-Q8_0.gguf"], -1),
    ],
)
def test_drafts_are_passed_over_and_a_bare_repository_has_a_usual_file(selector, files, chosen):
    assert choose_file(HubReference("a/b", selector), files) == files[chosen]


@pytest.mark.parametrize("files", [["m-F16.gguf", "m-Q5_0.gguf"], ["big-Q4_K_M.gguf", "small-Q4_K_M.gguf"]])
def test_a_bare_repository_with_no_one_usual_file_is_ambiguous(files):
    with pytest.raises(ModelError, match="ambiguous"):
        choose_file(HubReference("a/b"), files)


@pytest.mark.parametrize(
    "text",
    ["C:/models/x", r"C:\models/x", "../x", "./x", "/a/b", "a/b/c", "models/x.gguf", "a/b:", "https://example.org/a/b"],
)
def test_what_is_no_hub_reference(text):
    assert parse_reference(text) is None
