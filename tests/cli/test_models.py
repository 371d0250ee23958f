import json

from tests.cli.commands import invoke


def test_vocab(model_path):
    report = invoke("vocab", model_path).stdout
    assert all(fact in report for fact in ("byte-level BPE", "49152", "<|im_end|>", "21: 0x04", "0xF1 0xF2"))


def test_vocab_refuses_what_is_no_model(tmp_path):
    (tmp_path / "a.gguf").write_text("hello, this is not a model")
    result = invoke("vocab", "--model", tmp_path / "a.gguf")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "GGUF" in result.stderr


def test_list_and_show(model_path):
    assert "smollm2-360m" in invoke("models").stdout
    assert "smollm2-135m" in {model["name"] for model in json.loads(invoke("models", "list", "--json").stdout)}
    assert "Q8_0" in invoke("models", "show", model_path).stdout
    assert "smollm2-135m" in invoke("models", "show", "smolm2-135m").stderr


def test_the_default_is_remembered(monkeypatch):
    monkeypatch.delenv("LOCALGEN_MODEL", raising=False)
    built_in = invoke("models", "default").stdout
    invoke("models", "default", "smollm2-135m")
    assert invoke("models", "default").stdout == "smollm2-135m\n"
    assert invoke("models", "default", "--reset").stdout == built_in != "smollm2-135m\n"


def test_remove_spares_the_users_own_file(tmp_path):
    (tmp_path / "mine.gguf").write_bytes(b"GGUF")
    assert invoke("models", "remove", tmp_path / "mine.gguf").exit_code == 1
    assert (tmp_path / "mine.gguf").exists()
