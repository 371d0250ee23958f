import subprocess
import sys
import threading

import gguf
import numpy as np
import pytest

from localgen import ModelError, load, models
from localgen.store.conversion import checkpoint
from tests.cli.commands import invoke
from tests.llama_oracle import llama_oracle
from tests.platforms import posix_only
from tests.store.checkpoints import GRANITE_4, build_checkpoint

pytestmark = pytest.mark.usefixtures("home")
TOKENS = list(range(260, 300))


def logits(info):
    with llama_oracle(info.path, weights=True) as oracle:
        return oracle.logits(TOKENS)


def files_in_cache(home):
    return [path.name for path in (home / "cache").rglob("*") if path.is_file() and path.parent.name != "locks"]


def publish(hub, repository, folder):
    hub.repositories[repository] = {path.name: path.read_bytes() for path in folder.iterdir()}


def test_an_import_is_stored_under_a_name_and_reports_progress(home):
    steps, folder = [], build_checkpoint(home / "My Modèl")
    info = models.import_model(folder, progress=steps.append)
    assert (info.name, info.quantization, info.context, info.problem) == ("my-model-q8_0", "Q8_0", 512, None)
    assert models.path(info.name) == info.path
    assert {step.stage for step in steps} == {"convert"} and steps[-1].done == steps[-1].total > steps[0].done == 0
    assert sorted(files_in_cache(home)) == ["my-model-q8_0.gguf", "receipt.json"]

    with pytest.raises(ModelError, match="already stored"):
        models.import_model(folder)
    assert models.import_model(folder, name=info.name, quantization="f16", overwrite=True).quantization == "F16"
    info.path.unlink()
    with pytest.raises(ModelError, match="deleted; import it again"):
        models.path(info.name)
    models.remove(info.name)
    assert files_in_cache(home) == [] and (folder / "model.safetensors").exists()


def test_shards_and_block_sizes_do_not_change_the_file(home, monkeypatch):
    whole = models.import_model(build_checkpoint(home / "a" / "m"), name="whole")
    monkeypatch.setattr(checkpoint, "_BLOCK_VALUES", 200)
    sharded = models.import_model(build_checkpoint(home / "b" / "m", shards=3), name="sharded")
    assert sharded.path.read_bytes() == whole.path.read_bytes()


@pytest.mark.parametrize(
    ("dtype", "quantization", "likeness"),
    [("F16", "F16", 0.9999), ("BF16", "BF16", 0.999), ("BF16", "Q8_0", 0.995), ("F32", "Q4_K_M", 0.9)],
)
def test_every_precision_gives_the_same_model(home, capfd, dtype, quantization, likeness):
    exact = models.import_model(build_checkpoint(home / "exact"), quantization="F16")
    info = models.import_model(build_checkpoint(home / "other", dtype=dtype), quantization=quantization)
    assert capfd.readouterr() == ("", "")
    assert (info.quantization, info.size < exact.size) == (quantization, "F16" not in quantization)
    assert np.corrcoef(logits(exact).ravel(), logits(info).ravel())[0, 1] > likeness
    assert len(files_in_cache(home)) == 4


def test_rows_that_do_not_fit_a_block_stay_in_f16(home):
    info = models.import_model(build_checkpoint(home / "odd", intermediate_size=40))
    kinds = {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(info.path).tensors}
    assert [kinds[f"blk.0.ffn_{name}.weight"] for name in ("norm", "up", "down")] == ["F32", "Q8_0", "F16"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"architectures": ["Qwen2ForCausalLM"], "model_type": "qwen2"}, "Qwen2ForCausalLM.*convert_hf_to_gguf.py"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "only Llama, SmolLM3, dense Granite and Idefics3"),
        ({"quantization_config": {"quant_method": "awq"}}, "already quantized"),
        ({"hidden_act": "gelu"}, "activation is gelu"),
        ({"rope_scaling": {"type": "dynamic", "factor": 2}}, "dynamic RoPE"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "malformed"),
        ({"max_position_embeddings": "many"}, "max_position_embeddings in config.json"),
        ({"vocab_size": 300}, "more tokens than the model"),
        ({"dtype": "F8_E4M3"}, "stored as F8_E4M3"),
        ({"edit": lambda tensors: tensors.pop("lm_head.weight")}, "lack the tensor lm_head.weight"),
        ({"edit": lambda tensors: tensors.update(extra=tensors["lm_head.weight"])}, "extra is no part"),
        ({"edit": lambda tensors: tensors.update({"lm_head.weight": tensors["model.norm.weight"]})}, "has the shape"),
        ({"edit": lambda tensors: tensors["lm_head.weight"].fill(np.nan)}, "not finite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_take_a_guess_is_refused(home, options, message):
    with pytest.raises(ModelError, match=message):
        models.import_model(build_checkpoint(home / "model", **options))
    assert files_in_cache(home) == []


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "cannot read .*config.json"),
        ("config.json", b"[", "cannot read .*config.json"),
        ("tokenizer.model", b"IQ== 0\n", "neither a tokenizer.json nor"),
        ("model-00002-of-00002.safetensors", None, "has no model-00002"),
        ("model-00002-of-00002.safetensors", slice(-1), "truncated"),
        ("model-00002-of-00002.safetensors", b"version https://git-lfs", "truncated or damaged"),
        ("model.safetensors.index.json", b'{"weight_map": {"a": "../x"}}', "in its own folder"),
    ],
)
def test_a_damaged_folder(home, file, content, message):
    path = build_checkpoint(home / "model", shards=2) / file
    if content is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[content] if isinstance(content, slice) else content)
    with pytest.raises(ModelError, match=message):
        models.import_model(path.parent)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("model", {"name": "../escape"}, "cannot name a model"),
        ("model", {"name": "SmolLM2-360m"}, "in the catalogue"),
        ("model", {"quantization": "Q9"}, "choose from F16, BF16, Q8_0"),
        ("model/config.json", {}, "give its folder"),
        ("absent", {}, "neither a folder nor"),
    ],
)
def test_wrong_arguments(home, source, options, message):
    build_checkpoint(home / "model")
    with pytest.raises(ModelError, match=message):
        models.import_model(source, **options)


@pytest.mark.parametrize("quantization", ["Q8_0", "Q4_0"])
def test_a_cancelled_import_leaves_the_old_model(home, quantization):
    folder, cancel = build_checkpoint(home / "model"), threading.Event()
    before = models.import_model(folder, name="m", quantization="F16").path.read_bytes()

    def progress(step):
        if step.total is None or (quantization == "Q8_0" and step.done):
            cancel.set()

    with pytest.raises(ModelError, match="cancelled"):
        models.import_model(
            folder, name="m", quantization=quantization, overwrite=True, progress=progress, cancel=cancel
        )
    assert models.path("m").read_bytes() == before and len(files_in_cache(home)) == 2


@posix_only
def test_a_disk_that_fills_during_an_import(home):
    script = (
        "import resource, localgen; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))\n"
        "try: localgen.models.import_model('model')\n"
        "except localgen.ModelError as error: print(error)"
    )
    build_checkpoint(home / "model")
    assert "cannot write model-q8_0" in subprocess.check_output([sys.executable, "-c", script], text=True)
    assert files_in_cache(home) == []


def test_a_sharded_hub_repository_is_downloaded_once_and_then_dropped(home, hub):
    folder, cancel = build_checkpoint(home / "source" / "Tiny", shards=2), threading.Event()
    publish(hub, "acme/Tiny", folder)
    with pytest.raises(ModelError, match="cancelled"):
        models.import_model("acme/Tiny", cancel=cancel, progress=lambda step: step.stage == "convert" and cancel.set())
    info = models.import_model("acme/Tiny")
    assert len(hub.downloads) == 2
    assert sorted(files_in_cache(home)) == ["receipt.json", "tiny-q8_0.gguf"]
    assert info.path.read_bytes() == models.import_model(folder, name="local").path.read_bytes()


def test_another_architecture_is_refused_before_its_weights_are_fetched(home, hub):
    publish(hub, "acme/other", build_checkpoint(home / "source", architectures=["GPT2LMHeadModel"]))
    with pytest.raises(ModelError, match="cannot import acme/other"):
        models.import_model("acme/other")
    assert hub.downloads == [] and files_in_cache(home) == []


def test_the_default_model_is_converted_where_its_gguf_cannot_be_had(home, hub):
    publish(hub, "ibm-granite/granite-4.0-350m", build_checkpoint(home / "source", **GRANITE_4))
    steps = []
    path = models.path(progress=steps.append)
    assert list(dict.fromkeys((step.name, step.stage) for step in steps)) == [
        ("granite-4.0-350m", "download"),
        ("granite-4.0-350m", "convert"),
    ]
    hub.requests.clear()
    assert models.path() == path and hub.requests == []


@pytest.mark.parametrize("fetch", [models.pull, models.path, lambda name: load(name, threads=1).close()])
def test_a_catalogue_model_is_converted_to_its_own_quantization(home, hub, fetch):
    publish(hub, "HuggingFaceTB/SmolLM2-1.7B-Instruct", build_checkpoint(home / "source"))
    fetch("smollm2-1.7b")
    info = models.show("smollm2-1.7b")
    assert (info.downloaded, info.quantization, info.problem) == (True, "Q4_K_M", None)


def test_another_format_of_a_catalogue_model_is_converted_beside_it(home, hub):
    publish(hub, "ibm-granite/granite-4.0-350m", build_checkpoint(home / "source", **GRANITE_4))
    smaller, usual = models.pull("granite-4.0-350m:Q4_0"), models.pull()
    assert (smaller.name, smaller.quantization, usual.quantization) == ("granite-4.0-350m-q4_0", "Q4_0", "Q8_0")
    assert models.path("granite-4.0-350m:q4_0", download=False) == smaller.path != usual.path


def test_safetensors_in_the_hub_cache_are_not_downloaded_again(home, hub):
    build_checkpoint(home / "hf/hub/models--HuggingFaceTB--SmolLM2-360M-Instruct/snapshots/abc")
    assert models.pull().problem is None
    assert models.import_model("HuggingFaceTB/SmolLM2-360M-Instruct", quantization="F16").problem is None
    assert hub.requests == []


def test_the_commands_import_and_remove(home):
    imported = invoke("models", "import", build_checkpoint(home / "m"), "--name", "mine", "-q", "f16")
    assert (imported.exit_code, imported.stdout) == (0, f"{models.path('mine')}\n")
    assert "F16" in invoke("models", "show", "mine").stdout
    assert invoke("models", "remove", "mine").exit_code == 0
    assert files_in_cache(home) == []
    assert invoke("models", "remove", "mine").exit_code == 1
