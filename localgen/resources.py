"""Finds the folders that ship with localgen."""

from pathlib import Path
from typing import Literal


def bundled_folder(name: Literal["grammars", "models"]) -> Path:
    """The folder inside an installed package, or at the top of a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "bundled" / name
    return installed if installed.is_dir() else package.parent / name
