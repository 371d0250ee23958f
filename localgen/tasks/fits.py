"""What was learnt from a task's examples, kept in its folder with all that it depends on."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from localgen.classification.classifier import LabelFit
from localgen.errors import InputError
from localgen.extraction.tagging.tagger import Tagger
from localgen.learning.fits import Fit, checked_fit, read_header, write_fit

FORMAT_VERSION = 1
"""Also of the features and the prompt that they follow: with others, old weights would give wrong answers."""

_KINDS: dict[str, type[Fit]] = {"extract": Tagger, "classify": LabelFit}
_DECISIVE = {
    "method": "method",
    "constraint": "schema or options",
    "descriptions": "descriptions",
    "system": "instructions",
    "examples": "examples",
    **{name: f"setting {name}" for name in ("none", "multiple", "show_schema", "locale", "think", "raw", "logit_bias")},
}


@dataclass(frozen=True)
class SavedFit:
    fit: Fit
    facts: dict[str, str]
    """Those of the task that decide what is learnt."""
    model: str
    fingerprint: str

    @classmethod
    def of(cls, fit: Fit, facts: Mapping[str, str], model: str, fingerprint: str) -> "SavedFit":
        return cls(fit, {name: facts[name] for name in _DECISIVE if name in facts}, model, fingerprint)

    @classmethod
    def read(cls, path: Path) -> "SavedFit":
        try:
            with path.open("rb") as file:
                header = read_header(file)
            if header["version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer localgen")
            fit = checked_fit(_KINDS[header["task"]["method"]], header["fit"])
            return cls(fit, header["task"], header["model"], header["fingerprint"])
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged") from None

    def __bytes__(self) -> bytes:
        header = {"version": FORMAT_VERSION, "task": self.facts, "model": self.model, "fingerprint": self.fingerprint}
        write_fit(file := io.BytesIO(), header, self.fit)
        return file.getvalue()

    def staleness(self, facts: Mapping[str, str], fingerprint: str | None) -> str | None:
        """Why it does not hold for that task on that model. A task may have left its examples behind."""
        facts = {"examples": self.facts["examples"], **facts}
        if changed := [words for name, words in _DECISIVE.items() if facts.get(name) != self.facts.get(name)]:
            return f"the task's {' and '.join(changed)} changed after its fit was saved"
        if fingerprint not in (None, self.fingerprint):
            return f"the task's fit was made with another model ({self.model})"
        return None
