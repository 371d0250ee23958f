"""`localgen vocab`: what a model can spell."""

import click

import localgen
from localgen.cli.progress import model_progress
from localgen.cli.terminal import table, write

_NEVER_IN_UTF8 = {0xC0, 0xC1, *range(0xF5, 0x100)}


@click.command(short_help="Describe a model's vocabulary.")
@click.argument("model", required=False)
@click.option("-m", "--model", "named", metavar="MODEL", help="The model, as a flag.")
def vocab(model: str | None, named: str | None) -> None:
    """Report the family, size and end tokens of MODEL's vocabulary, and the bytes that no token can spell.

    Only the file's metadata is read. Missing bytes are ordinary: constraints steer around them.
    """
    if model and named:
        raise click.UsageError("Give one model.")
    with model_progress() as progress:
        path = localgen.models.path(model or named, progress=progress)
    vocabulary = localgen.Vocabulary.from_gguf(path)
    spellings = {token: spelling for spelling, token in vocabulary.special.items()}
    ends = [f"{token} {spellings.get(token, '')}".strip() for token in sorted(vocabulary.end_tokens)]
    text_tokens = sum(1 for piece in vocabulary.pieces if piece)
    missing = vocabulary.missing_bytes
    rows = [
        ("file", str(path)),
        ("family", vocabulary.family),
        ("size", f"{len(vocabulary)} tokens, {text_tokens} of them text"),
        ("end tokens", ", ".join(ends) or "none"),
        ("missing bytes", f"{len(missing)}: {' '.join(f'0x{byte:02X}' for byte in missing)}" if missing else "none"),
    ]
    if harmless := len(_NEVER_IN_UTF8.intersection(missing)):
        rows.append(("", f"UTF-8 never uses {harmless} of these"))
    write(table(rows))
