"""What PyInstaller cannot see by following imports."""

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

from localgen.documents.scanning import has_ocr
from localgen.resources import bundled_folder

# The public API imports its parts by name. The front ends are left to the apps that import them.
# The products' generator runs only in a build.
_LEFT_OUT = (
    "localgen.__main__",
    "localgen.batch",
    "localgen.cli",
    "localgen.evaluation",
    "localgen.freezing",
    "localgen.runtime.products.codegen",
    "localgen.server",
    "localgen.tasks.cluster",
)
hiddenimports = ["_localgen_kernel", *collect_submodules("localgen", lambda name: not name.startswith(_LEFT_OUT))]

# llama_cpp opens these by path, and they refer to each other by versioned names.
binaries = collect_dynamic_libs("llama_cpp", search_patterns=["*.so", "*.so.*", "*.dylib", "*.dll"])

# Not the whole models folder: in a checkout, it may hold gigabytes of weights.
datas = [
    (str(bundled_folder("grammars")), "localgen/bundled/grammars"),
    (str(bundled_folder("models") / "catalogue.toml"), "localgen/bundled/models"),
    *collect_data_files("jsonschema_specifications"),
    *collect_data_files("spellchecker"),
]

if has_ocr():
    datas += collect_data_files("rapidocr")
    hiddenimports.append("rapidocr.main")
