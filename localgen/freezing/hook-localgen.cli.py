"""The command line imports each command by name."""

from PyInstaller.utils.hooks import collect_submodules

hiddenimports = collect_submodules("localgen.cli")
