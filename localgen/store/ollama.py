"""Some of Ollama's files are in a dialect of GGUF that only its own, patched llama.cpp reads."""

import re
from collections.abc import Sequence

from localgen.errors import ModelError
from localgen.vocabulary import GgufFile

# Ollama's names for architectures that llama.cpp calls something else.
_OWN_ARCHITECTURES = ("gptoss", "qwen25vl", "olmo3", "glm4moelite", "glmocr", "deepseekocr", "nemotron_h_omni")
# Vision, projector and audio. llama.cpp wants these in a file of their own, and refuses tensors that it does not use.
_EMBEDDED_PARTS = ("v.", "mm.", "a.")
_STANDARD_COPIES = {
    "gemma3": "ggml-org/gemma-3-4b-it-GGUF",
    "gemma4": "ggml-org/gemma-4-E4B-it-GGUF",
    "glm4moelite": "ggml-org/GLM-4.7-Flash-GGUF",
    "gptoss": "ggml-org/gpt-oss-20b-GGUF",
    "llama4": "ggml-org/Llama-4-Scout-17B-16E-Instruct-GGUF",
    "mistral3": "ggml-org/Mistral-Small-3.1-24B-Instruct-2503-GGUF",
    "qwen25vl": "ggml-org/Qwen2.5-VL-7B-Instruct-GGUF",
    "qwen35": "ggml-org/Qwen3.5-9B-GGUF",
    "qwen3vl": "ggml-org/Qwen3-VL-2B-Instruct-GGUF",
}


def refuse_dialect(shards: Sequence[GgufFile]) -> None:
    file = shards[0]
    if file.architecture in _OWN_ARCHITECTURES:
        sign = f"its architecture is named {file.architecture}"
    elif any(tensor.name.startswith(_EMBEDDED_PARTS) for shard in shards for tensor in shard.tensors):
        sign = "it has the vision or audio part built in"
    else:
        return
    raise ModelError(f"{file.path} is in Ollama's own format ({sign}), which llama.cpp cannot load. {_instead(file)}")


def advice_after_refusal(file: GgufFile) -> str:
    """To add to llama.cpp's reason, since the header does not show every trait of the dialect."""
    if not re.fullmatch("sha256-[0-9a-f]+", file.path.name):
        return ""
    return f". The file is Ollama's, and only Ollama can read some of those. {_instead(file)}"


def _instead(file: GgufFile) -> str:
    if repository := _STANDARD_COPIES.get(file.architecture):
        return f"Use a copy from Hugging Face in the size that you want, such as `localgen models pull {repository}`"
    return "Use a GGUF of this model from Hugging Face, or another model, such as `localgen models pull qwen3-4b`"
