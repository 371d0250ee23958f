"""Hooks that PyInstaller finds by itself, through the `pyinstaller40` entry point."""

from pathlib import Path


def hook_dirs() -> list[str]:
    return [str(Path(__file__).parent)]
