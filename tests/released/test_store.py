"""Models and settings that the release stored are found, verified and used."""

import pytest

import localgen

NAMES = ["mine", "acme/tiny-GGUF:Q8_0"]  # Imported, and pulled.


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_is_listed_loaded_and_removed(stored, name):
    (info,) = [info for info in localgen.models.list() if info.name == name]
    assert (info.origin, info.downloaded, info.quantization, info.problem) == ("localgen", True, "Q8_0", None)
    assert localgen.models.pull(name).path == info.path
    with localgen.load(name, threads=1) as model:
        assert model.generate("Vote.", localgen.choice(["yes", "no"])).value in ("yes", "no")
    assert localgen.models.remove(name) == info.size
    assert not info.path.parent.exists()


def test_the_stored_hash_still_finds_damage(stored):
    path = localgen.models.path("mine")
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(localgen.ModelError, match="mine"):
        localgen.models.path("mine")


def test_the_saved_default_holds(stored, monkeypatch):
    monkeypatch.delenv("LOCALGEN_MODEL")
    assert localgen.models.default() == "mine"
    assert localgen.models.show().name == "mine"
