"""Turns a sentence into a dataclass. Run: python examples/extract.py"""

from dataclasses import dataclass

import localgen


@dataclass
class Person:
    name: str
    age: int
    city: str


with localgen.load() as model:
    result = model.generate("Mira Okafor, 36, lives in Lisbon.", Person)

print(result.value)
