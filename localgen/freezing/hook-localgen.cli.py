"""The command line imports each command by name."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

hiddenimports = collect_submodules("localgen.cli")
datas = collect_data_files("localgen.batch", includes=["*.html"])
