"""Starting llama.cpp, and sharing its log with a host application."""

import ctypes
import os
from types import SimpleNamespace

import llama_cpp
import pytest

import localgen
from localgen.runtime import ggml, library
from tests.runtime.faults import hosts_log, installed_log, log_error


@pytest.mark.parametrize("chains", [False, True], ids=["alone", "calling the one before"])
def test_a_hosts_log_callback_stays_and_misses_nothing(tiny, load_tiny, capfd, chains):
    lines, (before, its_data) = [], installed_log()
    with hosts_log(lambda level, text, data: lines.append((text, data)) or (chains and before(level, text, its_data))):
        load_tiny().generate("Hi", max_tokens=1)
        assert any(b"llama_model_loader" in text for text, _ in lines)
        with pytest.raises(localgen.ModelError, match="wrong number of tensors"):
            load_tiny(extra_tensors=["unknown.weight"])
        assert installed_log()[1].value == 7 and {data for _, data in lines} == {7}
        lines.clear()
        log_error("the host's own")
    assert lines == [(b"the host's own\n", 7)]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("llama_token_data", [ctypes.c_int32, ctypes.c_float, ctypes.c_float, ctypes.c_float]),
        ("llama_token_data_array", [ctypes.c_void_p, ctypes.c_int32, ctypes.c_int32, ctypes.c_int64, ctypes.c_bool]),
        ("llama_sampler_i", [ctypes.c_void_p] * 40),
    ],
)
def test_a_struct_that_differs_from_the_kernels_is_refused(tiny_path, monkeypatch, name, fields):
    changed = type(name, (ctypes.Structure,), {"_fields_": [(f"f{index}", kind) for index, kind in enumerate(fields)]})
    monkeypatch.setattr(llama_cpp, name, changed)
    monkeypatch.setattr(library, "_started", False)
    with pytest.raises(localgen.ModelError, match=f"different {name} than"):
        localgen.load(tiny_path)


def test_backends_are_sought_beside_the_libraries(monkeypatch):
    library.start()
    sought = []
    monkeypatch.setattr(ggml, "_devices", lambda kind: [])
    monkeypatch.setattr(ggml, "function", lambda name, *_: lambda path: sought.append((name, path)))
    with pytest.raises(localgen.ModelError, match="no ggml-cpu library"):
        ggml.load_backends()
    assert sought == [("ggml_backend_load_all_from_path", os.fsencode(ggml.FOLDER))]
    assert any(ggml.FOLDER.glob("*ggml-cpu*"))


def test_on_windows_both_of_ggmls_libraries_are_searched(tmp_path, monkeypatch):
    for name in ("llama.dll", "ggml.dll", "ggml-base.dll", "ggml-cpu.dll"):
        (tmp_path / name).touch()
    monkeypatch.setattr(ggml, "FOLDER", tmp_path)
    monkeypatch.setattr(ggml, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ggml, "ctypes", SimpleNamespace(CDLL=os.path.basename))
    assert ggml._libraries() == ["ggml.dll", "ggml-base.dll"]


@pytest.mark.parametrize(
    ("dedicated", "integrated", "used"),
    [
        ([("CUDA", b"01:00"), ("CUDA", b"02:00"), ("Vulkan", b"01:00")], [("Vulkan", None)], ["CUDA", "CUDA"]),
        ([("Vulkan", None), ("Vulkan", None)], [], ["Vulkan", "Vulkan"]),
        ([], [("ROCm", None), ("Vulkan", None)], ["ROCm"]),
    ],
)
def test_a_gpu_that_two_backends_see_counts_once(monkeypatch, dedicated, integrated, used):
    ggml.load_backends()
    assert ggml._device_id(ggml._devices(ggml._CPU)[0]) is None
    devices = [*dedicated, *integrated]
    numbers = {ggml._DEDICATED_GPU: range(len(dedicated)), ggml._INTEGRATED_GPU: range(len(dedicated), len(devices))}
    monkeypatch.setattr(ggml, "_devices", numbers.get)
    monkeypatch.setattr(ggml, "_device_id", lambda device: devices[device][1])
    monkeypatch.setattr(ggml, "_describe", lambda device: ggml.Gpu(devices[device][0], "", 1, 1, False))
    assert [gpu.backend for gpu in ggml.gpus()] == used
