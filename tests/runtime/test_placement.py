"""What a model takes, checked against what llama.cpp allocates; and its placing on GPUs, which are simulated."""

import logging
import re

import llama_cpp
import pytest

import localgen
from localgen.runtime import ggml
from localgen.runtime.ggml import Gpu
from localgen.runtime.placement import place
from localgen.store import check_model, preflight
from tests.answers import PERSON, check
from tests.runtime.faults import log_error
from tests.tiny_models import ARCHITECTURES, build_model
from tests.tiny_vision import build_vision_model

MIB = 1 << 20
OUTPUT = 4 * 299 * 32
LAYER = 4 * (2 * 32 + 4 * 32 * 32 + 3 * 64 * 32)
PER_TOKEN = 2 * 2 * 32


def gpu(room, *, shares_memory=False):
    return Gpu("CUDA", "simulated", free=room + (1 << 30), total=8 << 30, shares_memory=shares_memory)


@pytest.fixture(scope="module")
def long_path(tmp_path_factory):
    return build_model(tmp_path_factory.mktemp("long") / "long.gguf", context=65536)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(("context", "parallel"), [(300, None), (20_000, 1), (20_000, 100)])
def test_the_estimate_is_what_llama_cpp_allocates(load_tiny, caplog, architecture, context, parallel):
    with caplog.at_level(logging.DEBUG, "localgen.llama"):
        model = load_tiny(architecture, load={"context": context, "parallel": parallel})
    buffers = [float(size) for size in re.findall(r"(?:KV|RS) buffer size = *([\d.]+) MiB", caplog.text)]
    estimate = sum(check_model(model.path).footprint.caches(context, parallel, gpu=False))
    assert estimate / MIB == pytest.approx(sum(buffers), abs=0.0051 * len(buffers))


@pytest.mark.parametrize(
    ("room", "asked", "layers", "context", "warning"),
    [
        (OUTPUT + 2 * (LAYER + 4096 * PER_TOKEN), {}, 3, 4096, None),
        (OUTPUT + 2 * (LAYER + 4096 * PER_TOKEN) - 1, {}, 3, 3072, "context is 3,072 tokens rather than 4,096"),
        (OUTPUT + 2 * (LAYER + 2048 * PER_TOKEN), {}, 3, 2048, "context is 2,048"),
        (OUTPUT + 2 * (LAYER + 2048 * PER_TOKEN) - 1, {}, 2, 4096, "2 of its 3 layers run there"),
        (OUTPUT + 2 * (LAYER + 2048 * PER_TOKEN), {"context": 4096}, 2, 4096, "2 of its 3 layers"),
        (OUTPUT, {}, 1, 4096, "1 of its 3 layers"),
        (0, {}, 0, 4096, "0 of its 3 layers"),
        (0, {"gpu_layers": -1}, 3, 4096, "may fail: lower gpu_layers"),
        (0, {"gpu_layers": 0}, 0, 4096, None),
        (OUTPUT, {"gpu_layers": 1}, 1, 4096, None),
        (1 << 30, {"gpu_layers": 99, "context": 65536}, 3, 65536, None),
    ],
)
def test_layers_and_context_are_fitted_to_the_gpu(long_path, monkeypatch, room, asked, layers, context, warning):
    load, offloaded = llama_cpp.llama_model_load_from_file, []
    monkeypatch.setattr(ggml, "gpus", lambda: [gpu(room)])
    monkeypatch.setattr(
        llama_cpp, "llama_model_load_from_file", lambda *args: offloaded.append(args[1].n_gpu_layers) or load(*args)
    )
    with localgen.load(long_path, threads=1, **asked) as model:
        assert (offloaded, model.gpu_layers, model.context) == ([layers], layers, context)
        assert model.backend == ("CUDA" if layers else "CPU")
        assert [warning in each for each in model.warnings] == [True] * bool(warning)


def test_gpus_add_up_and_one_that_tells_no_size_gets_every_layer(long_path):
    footprint, asked = check_model(long_path).footprint, {"gpu_layers": None, "context": 4096, "parallel": None}
    assert place(footprint, [gpu(MIB)], **asked).gpu_layers == 2
    assert place(footprint, [gpu(MIB), gpu(MIB)], **asked).gpu_layers == 3
    assert place(footprint, [Gpu("OpenCL", "simulated", 0, 0, False)], **asked).gpu_layers == 3


@pytest.mark.parametrize("shares_memory", [True, False])
def test_a_gpus_own_memory_spares_the_main_memory(long_path, monkeypatch, shares_memory):
    monkeypatch.setattr(ggml, "gpus", lambda: [gpu(1 << 30, shares_memory=shares_memory)])
    monkeypatch.setattr(preflight, "available_memory", lambda: 100_000)
    with localgen.load(long_path, threads=1) as model:
        assert any("is available" in warning for warning in model.warnings) == shares_memory


@pytest.mark.parametrize("failing", ["llama_model_load_from_file", "llama_init_from_model"])
def test_a_gpu_with_less_room_than_it_said_gets_fewer_layers(long_path, monkeypatch, failing):
    allocate, calls = getattr(llama_cpp, failing), []

    def failing_at_first(*args):
        calls.append(args)
        return log_error("failed to allocate CUDA0 buffer") if len(calls) == 1 else allocate(*args)

    monkeypatch.setattr(ggml, "gpus", lambda: [gpu(1 << 30)])
    monkeypatch.setattr(llama_cpp, failing, failing_at_first)
    with localgen.load(long_path, threads=1) as model:
        assert model.gpu_layers == 1 and "only 1 of its layers" in model.warnings[0]
        check(model.generate("Hi", PERSON), PERSON)
    calls.clear()
    with pytest.raises(localgen.ModelError, match=r"failed to allocate.*Lower gpu_layers from 3"):
        localgen.load(long_path, gpu_layers=-1)


def test_a_projector_counts_in_both_memories(tmp_path, monkeypatch):
    path = build_vision_model(tmp_path)
    alone = check_model(path).footprint
    monkeypatch.setattr(preflight, "available_memory", alone.total)
    with localgen.load(path, threads=1, gpu_layers=0) as model:
        assert any("needs about" in warning for warning in model.warnings)
        seeing, size = alone.with_projector(model.mmproj), model.mmproj.stat().st_size
    assert [seeing.on_gpu(layers, 512, 1) - alone.on_gpu(layers, 512, 1) for layers in (0, 1, 3)] == [0, size, size]
