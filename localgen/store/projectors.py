"""A vision model's projector, the mmproj file that turns pictures into embeddings: finding and checking it."""

import os
from contextlib import suppress
from pathlib import Path

from localgen.errors import ModelError
from localgen.store.references import is_projector, projectors_for
from localgen.store.settings import PathArgument
from localgen.vocabulary import GgufFile, read_gguf

_REFUSED = {"deepseek4v": "its embeddings depend on the picture's place in the prompt"}


def find_projector(model: GgufFile) -> Path | None:
    """Of those beside the model. A damaged one is found too, and is reported when a picture needs it."""
    folder, names = model.path.parent, []
    with suppress(OSError):
        names = os.listdir(folder)
    if not any(map(is_projector, names)):
        return None
    if chosen := projectors_for(model.path.name, names):
        return folder / chosen[0]
    for name in sorted(filter(is_projector, names)):
        with suppress(ModelError):
            if (title := read_gguf(folder / name).text("general.name")) and title == model.text("general.name"):
                return folder / name
    return None


def check_projector(name: PathArgument) -> GgufFile:
    if not isinstance(name, str | os.PathLike):
        raise ModelError(f"mmproj must be the path of a GGUF file, not {name!r:.40}")
    file = read_gguf(Path(os.path.expanduser(name)).absolute())
    if not file.flag("clip.has_vision_encoder"):
        raise ModelError(f"{file.path} is not a projector for pictures")
    family = family_of(file)
    if family in _REFUSED:
        raise ModelError(f"{file.path} is a projector of the family {family}, which is refused: {_REFUSED[family]}")
    # llama.cpp would abort, or divide by zero.
    if family == "idefics3" and not all(
        file.integer(f"clip.vision.{key}") for key in ("preproc_image_size", "image_size", "projector.scale_factor")
    ):
        raise ModelError(f"{file.path} does not say how to cut a picture into tiles; convert the model again")
    return file


def family_of(projector: GgufFile) -> str:
    return projector.text("clip.vision.projector_type") or projector.text("clip.projector_type") or "mlp"
