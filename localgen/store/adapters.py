"""LoRA adapters: what to check before llama.cpp opens one."""

import os
from pathlib import Path

from localgen.errors import ModelError
from localgen.store.settings import PathArgument
from localgen.vocabulary import GgufFile, read_gguf

_PAIR = (".lora_a", ".lora_b")


def check_adapter(name: PathArgument, model: GgufFile) -> GgufFile:
    if not isinstance(name, str | os.PathLike):
        raise ModelError(f"lora must be the path of one GGUF file, not {name!r:.40}")
    path = Path(os.path.expanduser(name)).absolute()
    if os.path.isdir(path) or path.suffix == ".safetensors":
        raise ModelError(f"{path} is not a GGUF file. llama.cpp's convert_lora_to_gguf.py makes one of a PEFT adapter")
    file = read_gguf(path)
    is_adapter = file.text("general.type") == "adapter" and file.text("adapter.type") == "lora"
    if not is_adapter or not any(tensor.name.endswith(_PAIR) for tensor in file.tensors):
        raise ModelError(f"{path} is not a LoRA adapter")
    if file.architecture != model.architecture:
        raise ModelError(f"{path} adapts a {file.architecture} model, and {model.path.name} is a {model.architecture}")
    if "adapter.alora.invocation_tokens" in file.metadata:
        raise ModelError(f"{path} is an activated LoRA, for only the end of a prompt, which localgen cannot apply")
    if not isinstance(file.metadata.get("adapter.lora.alpha", 0.0), float):
        raise file.damaged("adapter.lora.alpha is not a floating-point number")
    return file


def adapter_warnings(file: GgufFile) -> tuple[str, ...]:
    if all(tensor.name.endswith(_PAIR) for tensor in file.tensors):
        return ()
    return (f"{file.path.name} also retrains the model's norms, and llama.cpp leaves those out",)
