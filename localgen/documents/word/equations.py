"""An equation on one line, so that its figures do not run together."""

import re

from localgen.documents.spelling import raised
from localgen.documents.word.package import Element, attribute, child, name_of


def equation(element: Element | None) -> str:
    if element is None or (name := name_of(element)).endswith("Pr") or name == "del":
        return ""

    def part(name: str) -> str:
        text = equation(child(element, name))
        return text if re.fullmatch(r"[\w.,]*", text) else f"({text})"

    def sign(name: str, default: str) -> str:
        stated = attribute(child(element, f"{name_of(element)}Pr", name))
        return default if stated is None else stated

    def scripts() -> str:
        below, above = part("sub"), equation(child(element, "sup"))
        return "_" * bool(below) + below + (raised(above) if raised(above) != above or not above else "^" + part("sup"))

    match name:
        case "t":
            return str(element.text or "")
        case "f":
            return f"{part('num')}/{part('den')}"
        case "sSup" | "sSub" | "sSubSup":
            return equation(child(element, "e")) + scripts()
        case "sPre":
            return scripts() + " " + part("e")
        case "nary":
            return f"{sign('chr', '∫')}{scripts()} {part('e')}"
        case "rad":
            return f"{raised(part('deg'))}√{part('e')}"
        case "d":
            members = map(equation, element.iterchildren("{*}e"))
            return sign("begChr", "(") + sign("sepChr", "|").join(members) + sign("endChr", ")")
        case "m" | "eqArr" | "mr" | "func" | "limLow" | "limUpp":
            return {"m": "; ", "eqArr": "; ", "mr": ", "}.get(name, " ").join(filter(None, map(equation, element)))
    text = ""
    for each in element:
        text = joined(text, equation(each))
    return text


def joined(before: str, after: str) -> str:
    """Three and a half is not 31/2."""
    return before + " " * bool(before[-1:].isdecimal() and re.match(r"\d+/", after)) + after
