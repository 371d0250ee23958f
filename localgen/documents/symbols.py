"""Fonts that draw symbols in the places of letters."""

from localgen.documents.spelling import LOST

# Adobe's encoding, up to where it has only pieces of larger signs.
_SYMBOL = {
    **dict(
        enumerate(
            " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼", 0x20
        )
    ),
    **dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", 0xA0)),
}
_WINGDINGS = {
    **dict(zip(b" (*JLlnopqruvx", " ☎✉☺☹●■☐☐☐☐◆❖☒", strict=True)),
    **dict(zip(b"\x9f\xa1\xa4\xa7\xa8\xd8\xdf\xe0\xe8\xf0\xfb\xfc\xfd\xfe", "•○◉▪☐➢←→➔⇨✗✓☒☑", strict=True)),
}
_WINGDINGS_2 = dict(zip(b" OPQRST\x97\x99\xa3", " ✗✓☒☑☒☒•○☐", strict=True))


def symbol_font(name: str) -> dict[int, str] | None:
    """What a font draws for each code, or None for a font of letters."""
    name = name.rpartition("+")[2].lower().replace(" ", "").removesuffix("-regular")
    if name in ("symbol", "symbolmt"):
        return _SYMBOL
    if name.startswith(("wingdings", "webdings")):
        return {"wingdings": _WINGDINGS, "wingdings2": _WINGDINGS_2}.get(name, {32: " "})
    return None


def symbols(text: str, font: dict[int, str]) -> str:
    """Programs store such a code as it is, or with 0xF000 added."""
    return "".join(font.get(ord(code) & 0xFF, LOST) if ord(code) >> 8 in (0, 0xF0) else code for code in text)
