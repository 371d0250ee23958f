"""What `localgen doctor` looks at. Each check imports what it needs, since the import may be what fails."""

import os
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

import localgen
from localgen.doctor.facts import Fact

_PACKAGES = ("llama-cpp-python", "numpy", "gguf", "huggingface_hub", "pydantic", "jsonschema", "click", "textual")
_SHOWN_VARIABLES = (
    "LOCALGEN_MODEL", "LOCALGEN_CACHE", "LOCALGEN_OFFLINE", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE",
    "LOCALGEN_PRODUCTS", "OLLAMA_MODELS", "LLAMA_CPP_LIB_PATH", "GGML_BACKEND_PATH", "CUDA_VISIBLE_DEVICES",
)  # fmt: skip
_PRIVATE_VARIABLES = ("LOCALGEN_API_KEY", "HF_TOKEN", "HF_ENDPOINT", "HTTPS_PROXY", "https_proxy")
# numpy's names for the processor's features that matter to llama.cpp, and llama.cpp's.
_FEATURES = {
    "SSSE3": "SSSE3", "AVX": "AVX", "AVX2": "AVX2", "F16C": "F16C", "FMA3": "FMA", "BMI2": "BMI2", "AVX512F": "AVX512",
    "AVX512VBMI": "AVX512_VBMI", "AVX512VNNI": "AVX512_VNNI", "AVX512BF16": "AVX512_BF16", "ASIMD": "NEON",
    "ASIMDHP": "FP16_VA", "ASIMDDP": "DOTPROD", "SVE": "SVE",
}  # fmt: skip
_ESSENTIAL_FEATURES = ("AVX2", "DOTPROD")  # Quantized models are much slower without these.
_DATE = r"\d{4}-\d{2}-\d{2}"


class Patient(NamedTuple):
    """The options of `localgen.load` for the self-test."""

    model: str | None
    threads: int | None
    gpu_layers: int | None


def run_check(topic: str, patient: Patient) -> Iterator[Fact]:
    try:
        yield from CHECKS[topic](patient)
    except localgen.LocalgenError as error:
        yield Fact(topic, str(error), "error")
    except Exception as error:
        broken = isinstance(error, ImportError | OSError | RuntimeError)
        advice = {"kernel": "; reinstall localgen", "llama.cpp": "; reinstall llama-cpp-python"}.get(topic, "")
        yield Fact(topic, f"{type(error).__name__}: {error}{advice * broken}", "error")


def _versions(_: Patient) -> Iterator[Fact]:
    frozen = getattr(sys, "frozen", False)
    yield Fact("localgen", f"{localgen.__version__} in {Path(localgen.__file__).parent}{', frozen' * bool(frozen)}")
    yield Fact("python", f"{platform.python_implementation()} {platform.python_version()} at {sys.executable}")
    yield Fact("system", platform.platform())
    if platform.machine() == "x86_64" and "RELEASE_ARM64" in platform.version():
        yield Fact("system", "this Python is for Intel Macs and runs emulated; use one for arm64", "warning")
    if not frozen:  # Freezing drops the packages' metadata.
        yield Fact("packages", ", ".join(f"{name} {_version(name)}" for name in _PACKAGES))
    variables = [f"{name}={os.environ[name]}" for name in _SHOWN_VARIABLES if name in os.environ]
    variables += [f"{name} is set" for name in _PRIVATE_VARIABLES if name in os.environ]
    yield Fact("variables", ", ".join(variables) or "none")


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "absent"


def _processor(_: Patient) -> Iterator[Fact]:
    import psutil

    cores = f"{psutil.cpu_count(logical=False) or 'unknown'} cores, {os.cpu_count()} threads"
    yield Fact("processor", f"{platform.machine()}, {cores}")
    yield Fact("features available", " ".join(_available_features()) or "none that llama.cpp uses")


def _available_features() -> list[str]:
    present = import_module("numpy._core._multiarray_umath").__cpu_features__
    return [name for known_as, name in _FEATURES.items() if present.get(known_as)]


def _memory(_: Patient) -> Iterator[Fact]:
    import psutil

    from localgen.store.memory import available_memory

    yield Fact("memory", f"{_size(available_memory())} available of {_size(psutil.virtual_memory().total)}")


def _folders(_: Patient) -> Iterator[Fact]:
    from localgen.store import settings

    cache = settings.cache_folder()
    nearest = next(folder for folder in (cache, *cache.parents) if os.path.exists(folder))
    yield Fact("model cache", f"{cache}, {_size(shutil.disk_usage(nearest).free)} free")
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield Fact("model cache", "no model can be stored there; set LOCALGEN_CACHE to another folder", "warning")
    yield Fact("settings", str(settings.settings_file()))
    settings.saved_default()


def _kernel(_: Patient) -> Iterator[Fact]:
    yield Fact("kernel", str(import_module("_localgen_kernel").__file__))
    date = localgen.regex(_DATE)
    if not date.accepts("1815-12-10") or date.accepts("1815-12-1x"):
        yield Fact("kernel", "it matches texts wrongly", "error")


def _llama(patient: Patient) -> Iterator[Fact]:
    from localgen.runtime import ggml

    yield Fact("llama.cpp", f"commit {ggml.commit()} in {ggml.FOLDER}")
    from localgen.runtime import library  # These need the kernel too.
    from localgen.runtime.products.choice import choose

    library.start()
    used, available = library.cpu_features(), _available_features()
    yield Fact("features used", f"{' '.join(used)}, on {ggml.processor()}")
    if unused := [name for name in _ESSENTIAL_FEATURES if name in available and name not in used]:
        advice = "which makes it slow. Build llama-cpp-python again on this machine, with pip's --no-cache-dir"
        yield Fact("features used", f"llama.cpp was built without {unused[0]}, {advice}", "warning")
    for gpu in (gpus := ggml.gpus()):
        yield Fact("backend", f"{gpu.backend} on {gpu.description}, {_size(gpu.free)} free of {_size(gpu.total)}")
    if not gpus:
        yield Fact("backend", "CPU: llama.cpp was built for no GPU, or finds none")
    choice = choose(gpu=bool(gpus) and patient.gpu_layers != 0)
    text = f"localgen's, for {choice.name}" if choice.name else f"llama.cpp's, since {choice.reason}"
    yield Fact("matrix products", text, "warning" if choice.is_fault else "ok")


def _self_test(patient: Patient) -> Iterator[Fact]:
    info = localgen.models.show(patient.model)
    if info.downloaded:
        yield Fact("model", f"{info.name} at {info.path}")
        yield from _generate(patient, info.name)
        return
    from localgen.doctor.trial_model import write_trial_model

    yield Fact("model", f"{info.name} is not downloaded; `localgen models pull {info.name}` fetches it", "warning")
    with tempfile.TemporaryDirectory() as folder:
        yield from _generate(patient, write_trial_model(Path(folder, "a model of random weights.gguf")))


def _generate(patient: Patient, name: str | Path) -> Iterator[Fact]:
    started = time.perf_counter()
    with localgen.load(name, threads=patient.threads, gpu_layers=patient.gpu_layers, download=False) as model:
        loaded = time.perf_counter()
        layers = f"{model.gpu_layers} layers on {model.backend}" if model.gpu_layers else "CPU"
        yield Fact("loaded", f"{model.description}; {layers}, threads {model.threads}, context {model.context:,}")
        yield from (Fact("loaded", warning, "warning") for warning in model.warnings)
        date = localgen.regex(_DATE)
        answer = model.generate("Write 10 December 1815 as YYYY-MM-DD.", date).text
    times = f"loaded in {loaded - started:.1f} s, answered in {time.perf_counter() - loaded:.1f} s"
    if date.accepts(answer):
        yield Fact("self-test", f"passed: {model.name} wrote {answer} ({times})")
    else:
        yield Fact("self-test", f"{model.name} wrote {answer!r}, which breaks its constraint", "error")


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB"


CHECKS: dict[str, Callable[[Patient], Iterator[Fact]]] = {
    "versions": _versions,
    "processor": _processor,
    "memory": _memory,
    "folders": _folders,
    "kernel": _kernel,
    "llama.cpp": _llama,
    "self-test": _self_test,
}
