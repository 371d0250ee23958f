"""A property of a run or a paragraph may be its own, its style's, or that of a style that this one is based on."""

from localgen.documents.word.package import Element, attribute, child, name_of


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._styles = {} if root is None else {attribute(it, "styleId"): it for it in root.iterchildren("{*}style")}
        self._inherited: dict[tuple[str | None, str], dict[str, Element]] = {}

    def of_paragraph(self, paragraph: Element) -> dict[str, Element]:
        return self._of_style(style_of(paragraph), "pPr") | _properties(child(paragraph, "pPr"))

    def of_run(self, own: Element | None, paragraph_style: str | None) -> dict[str, Element]:
        inherited = self._of_style(paragraph_style, "rPr")
        if own is None:
            return inherited
        return inherited | self._of_style(attribute(child(own, "rStyle")), "rPr") | _properties(own)

    def _of_style(self, name: str | None, kind: str) -> dict[str, Element]:
        if (name, kind) not in self._inherited:
            self._inherited[name, kind] = {}  # Styles can be based on each other.
            if name and (style := self._styles.get(name)) is not None:
                base = self._of_style(attribute(child(style, "basedOn")), kind)
                self._inherited[name, kind] = base | _properties(child(style, kind))
        return self._inherited[name, kind]


def style_of(paragraph: Element) -> str | None:
    return attribute(child(paragraph, "pPr", "pStyle"))


def _properties(holder: Element | None) -> dict[str, Element]:
    """The two parts of a list's reference are inherited one by one."""
    found = {} if holder is None else {name_of(each): each for each in holder}
    return found | _properties(found["numPr"]) if "numPr" in found else found
