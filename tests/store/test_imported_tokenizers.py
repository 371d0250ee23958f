"""llama.cpp must tokenize an imported model exactly as the model's own tokenizer does."""

import random

import huggingface_hub
import pytest
import sentencepiece
import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers, processors

from localgen import ModelError, Vocabulary, models
from localgen.store.conversion.tokenizer_json import LLAMA3_SPLIT, QWEN2_SPLIT
from localgen.vocabulary import read_gguf
from tests.llama_oracle import llama_oracle
from tests.store.checkpoints import SIZE, TEXTS, build_checkpoint, train_byte_level, train_sentencepiece, write_json

WORDS = pre_tokenizers.ByteLevel(add_prefix_space=False)
BYTES = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)


def split(pattern):
    return pre_tokenizers.Split(Regex(pattern), "isolated")


def assert_same_tokens(path, encode):
    rng, everything = random.Random(0), " ".join(TEXTS)
    starts = [rng.randrange(len(everything)) for _ in range(600)]
    cuts = [everything[start : start + rng.randrange(1, 12)] for start in starts]
    with llama_oracle(path) as oracle:
        for text in [*TEXTS, *("".join(cuts[index : index + 4]) for index in range(0, len(cuts), 4))]:
            assert oracle.tokenize(text, add_special=True) == encode(text), text


def imported(home, tokenizer):
    return models.import_model(build_checkpoint(home / "model", tokenizer)).path


def test_smollm2(model_path):
    repository = "HuggingFaceTB/SmolLM2-135M-Instruct"
    cached = huggingface_hub.try_to_load_from_cache(repository, "tokenizer.json")
    tokenizer = tokenizers.Tokenizer.from_file(cached or huggingface_hub.hf_hub_download(repository, "tokenizer.json"))
    assert_same_tokens(model_path, lambda text: tokenizer.encode(text).ids)
    chat = "<|im_start|>user\nHi<|im_end|>\n"
    with llama_oracle(model_path) as oracle:
        assert oracle.tokenize(chat) == tokenizer.encode(chat).ids


@pytest.mark.parametrize(
    "options",
    [{}, {"add_dummy_prefix": False, "user_defined_symbols": "London,<tag>"}, {"split_digits": True, "pad_id": 3}],
    ids=str,
)
def test_sentencepiece(home, options):
    model = train_sentencepiece(**options)
    processor, path = sentencepiece.SentencePieceProcessor(model_proto=model), imported(home, model)
    assert_same_tokens(path, lambda text: processor.encode(text, add_bos=True))
    vocabulary = Vocabulary.from_gguf(path)
    assert (len(vocabulary), vocabulary.end_tokens) == (SIZE, {processor.eos_id()})
    assert not any(vocabulary.pieces[len(processor) :])


def as_tokenizer_json(processor):
    """What transformers makes of a SentencePiece model."""
    ids = {processor.id_to_piece(token): token for token in range(len(processor))}
    merges = [(p[:cut], p[cut:]) for p in ids for cut in range(1, len(p)) if p[:cut] in ids and p[cut:] in ids]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    return tokenizer


def test_sentencepiece_from_tokenizer_json_alone(home):
    processor = sentencepiece.SentencePieceProcessor(model_proto=train_sentencepiece())
    path = imported(home, as_tokenizer_json(processor))
    assert_same_tokens(path, lambda text: processor.encode(text, add_bos=True))


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("gpt-2", [WORDS]),
        ("smollm", [pre_tokenizers.Digits(individual_digits=True), WORDS]),
        ("llama-bpe", [split(LLAMA3_SPLIT), BYTES]),
        ("dbrx", [split(LLAMA3_SPLIT), BYTES]),
        ("dbrx", [pre_tokenizers.Split(Regex(LLAMA3_SPLIT), "removed", invert=True), BYTES]),  # Granite 4.
        ("qwen2", [split(QWEN2_SPLIT), BYTES]),
    ],
)
def test_byte_level_pre_tokenizers(home, name, steps):
    tokenizer = train_byte_level(*steps, ignore_merges=name == "llama-bpe")
    if name == "llama-bpe":
        bos = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), bos])
    tokenizer.add_tokens(["café"])
    path = imported(home, tokenizer)
    assert read_gguf(path).text("tokenizer.ggml.pre") == name
    assert_same_tokens(path, lambda text: tokenizer.encode(text).ids)


def lowercasing():
    tokenizer = train_byte_level(WORDS)
    tokenizer.normalizer = normalizers.Lowercase()
    return tokenizer


def partial_merges():
    vocabulary = {"<unk>": 0, "a": 1, "b": 2, "c": 3, "ab": 4, "bc": 5, "abc": 6}
    merges = [("b", "c"), ("a", "b"), ("ab", "c")]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, merges, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
    return tokenizer


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: train_byte_level(split(r"\w+"), BYTES), "pre-tokenizer"),
        (lambda: train_byte_level(pre_tokenizers.Split(Regex(LLAMA3_SPLIT), "removed"), BYTES), "pre-tokenizer"),
        (lambda: train_byte_level(pre_tokenizers.Digits(individual_digits=False), WORDS), "pre-tokenizer"),
        (lambda: train_byte_level(pre_tokenizers.ByteLevel(add_prefix_space=True)), "pre-tokenizer"),
        (lambda: train_byte_level(WORDS, ignore_merges=True), "pre-tokenizer"),
        (lambda: tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0}, "a")), "WordLevel, not BPE"),
        (lambda: train_sentencepiece(model_type="unigram"), "unigram"),
        (lowercasing, "Lowercase"),
        (partial_merges, "does not merge as SentencePiece"),
    ],
)
def test_a_tokenizer_that_llama_cpp_would_get_wrong_is_refused(home, make, message):
    with pytest.raises(ModelError, match=f"{message}.*convert_hf_to_gguf.py"):
        imported(home, make())


def test_normalization_that_is_lost_earns_a_warning(home, caplog):
    imported(home, train_sentencepiece(normalization_rule_name="nmt_nfkc"))
    assert "normalizes text (Unicode forms)" in caplog.text


def test_added_tokens_end_tokens_and_the_template(home):
    folder = build_checkpoint(home / "model")
    added = {"500": {"content": "<|done|>"}, "501": {"content": "<think>"}, "502": {"content": "<x>", "special": True}}
    write_json(folder / "tokenizer_config.json", {"added_tokens_decoder": added, "eos_token": {"content": "<|done|>"}})
    write_json(folder / "generation_config.json", {"eos_token_id": [2, 502]})
    (folder / "chat_template.jinja").write_text("é{{ messages }}", encoding="utf-8")
    file = read_gguf(models.import_model(folder).path)
    vocabulary = Vocabulary.from_gguf(file)
    assert (vocabulary.end_tokens, vocabulary.pieces[500:503]) == ({2, 500, 502}, (b"", b"<think>", b""))
    assert (file.chat_template, file.integer("tokenizer.ggml.eos_token_id")) == ("é{{ messages }}", 500)
