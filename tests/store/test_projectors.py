"""A vision model's projector is found, fetched and converted with it."""

import json

import gguf
import numpy as np
import pytest

import localgen
from localgen.store.references import projectors_for
from tests.store.checkpoints import build_checkpoint, write_json
from tests.tiny_models import build_model
from tests.tiny_vision import build_projector, build_vision_model, picture

GEMMA, QWEN = "gemma-3-4b-it-Q4_K_M.gguf", "Qwen3-4B-UD-Q4_K_XL.gguf"


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (["mmproj-model-f16.gguf", "gemma-3-4b-it-Q8_0.gguf"], "mmproj-model-f16.gguf"),
        (["mmproj-F32.gguf", "mmproj-F16.gguf", "mmproj-BF16.gguf"], "mmproj-F16.gguf"),
        ([QWEN, "gemma-3-4b-it.mmproj-f16.gguf", "mmproj-Gemma_3_4B_it-Q8_0.gguf"], "mmproj-Gemma_3_4B_it-Q8_0.gguf"),
        ([QWEN, "mmproj-Q8_0.gguf", "mmproj-gemma-3-4b-f16.gguf"], "mmproj-gemma-3-4b-f16.gguf"),
        ([QWEN, "mmproj-F16.gguf"], None),
        ([QWEN, "mmproj-gemma-3-12b-it-f16.gguf"], None),
        (["mmproj-F16.gguf.part", "._mmproj-F16.gguf"], None),
    ],
)
def test_a_projector_is_taken_only_if_it_can_be_no_other_models(others, expected):
    assert projectors_for(GEMMA, [GEMMA, *others])[:1] == ([expected] if expected else [])


def test_among_several_models_the_title_decides(tmp_path):
    paths = [build_model(tmp_path / f"{name}.gguf", metadata={"general.name": name}) for name in ("eyes", "blind")]
    projector = build_projector(tmp_path / "mmproj-F16.gguf", metadata={"general.name": "eyes"})
    for path, expected in zip(paths, (projector, None), strict=True):
        with localgen.load(path, threads=1) as model:
            assert model.mmproj == expected


def test_it_is_fetched_and_removed_with_its_model(hub, tmp_path):
    model, projector = build_vision_model(tmp_path).read_bytes(), (tmp_path / "mmproj-tiny.gguf").read_bytes()
    files = {"Q8_0/tiny-Q8_0.gguf": model, "mmproj-F32.gguf": b"unwanted", "mmproj-Q8_0.gguf": projector}
    hub.repositories["owner/tiny"] = files
    with localgen.load("owner/tiny", threads=1) as loaded:
        assert "<image>" in loaded.generate("What?", images=[picture(0)], max_tokens=1).prompt
    assert (
        localgen.models.show("owner/tiny").size == localgen.models.remove("owner/tiny") == len(model) + len(projector)
    )


def build_idefics3(folder, edit=lambda tensors: None):
    def nest(tensors):
        for name in [name for name in tensors if name.startswith("model.")]:
            tensors[name.replace("model.", "model.text_model.", 1)] = tensors.pop(name)
        layer = {f"self_attn.{each}_proj": (32, 32) for each in ("q", "k", "v", "out")}
        layer |= {"layer_norm1": (32,), "layer_norm2": (32,), "mlp.fc1": (64, 32), "mlp.fc2": (32, 64)}
        biased = {f"encoder.layers.0.{name}": shape for name, shape in layer.items()}
        shapes = {"vision_model.embeddings.position_embedding.weight": (16, 32)}
        shapes["connector.modality_projection.proj.weight"] = (64, 128)
        for name, shape in (biased | {"embeddings.patch_embedding": (32, 3, 4, 4), "post_layernorm": (32,)}).items():
            shapes |= {f"vision_model.{name}.weight": shape, f"vision_model.{name}.bias": shape[:1]}
        random = np.random.default_rng(0)
        tensors |= {f"model.{name}": random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
        edit(tensors)
        kept.update(tensors)

    kept = {}
    build_checkpoint(folder, edit=nest)
    vision = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision |= {"image_size": 16, "patch_size": 4}
    text = json.loads((folder / "config.json").read_text())
    write_json(folder / "config.json", {"model_type": "idefics3", "text_config": text, "vision_config": vision})
    preprocessor = {"size": {"longest_edge": 32}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    write_json(folder / "preprocessor_config.json", preprocessor)
    return kept


def test_an_import_names_the_tensors_as_llama_cpps_converter_does(home):
    tensors = build_idefics3(home / "source")
    path = localgen.models.import_model(home / "source", name="mine", quantization="F16").path
    written = {tensor.name: tensor.data for tensor in gguf.GGUFReader(path.with_name("mmproj-mine.gguf")).tensors}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, 1)
    for name in (name for name in tensors if "vision_model" in name or "connector" in name):
        assert np.allclose(written.pop(names.get_name(name, (".weight", ".bias"))), tensors[name], rtol=1e-3, atol=1e-6)
    assert not written


def test_an_import_accounts_for_every_tensor_of_the_encoder(home):
    build_idefics3(home / "source", lambda tensors: tensors.update({"model.vision_model.head": np.ones(2, np.float32)}))
    with pytest.raises(localgen.ModelError, match="head is no part of an Idefics3 model"):
        localgen.models.import_model(home / "source")
