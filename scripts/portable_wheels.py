"""Builds a folder of wheels that installs localgen offline, with no compiler, on any CPU of this architecture.

llama.cpp is compiled once for each generation of CPU, and the best one is chosen when a model is loaded.
The folder is for this operating system and this version of Python. CMAKE_ARGS adds flags, such as a GPU backend.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

LLAMA_FLAGS = [
    "-DMTMD_VIDEO=OFF",
    f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={(ROOT / 'scripts' / 'lean-llama.cmake').as_posix()}",
    "-DGGML_NATIVE=OFF",
    "-DGGML_BACKEND_DL=ON",
    "-DGGML_CPU_ALL_VARIANTS=ON",
    # llama-cpp-python leaves the variants out. llama.cpp installs them as programs, so send those beside libllama.
    "-DCMAKE_INSTALL_BINDIR:PATH=llama_cpp/lib",
    f"-DCMAKE_INSTALL_RPATH={'@loader_path' if sys.platform == 'darwin' else '$ORIGIN'}",
]
# Headers, and further copies of the libraries under names that nothing opens.
LLAMA_UNUSED = ["/include", "/lib", "/lib64", "*.so.*.*.*"]


def pip(*arguments: str | Path, python: str | Path = sys.executable) -> None:
    subprocess.run([python, "-m", "pip", *arguments], check=True)


def llama_requirement() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return next(line for line in project["dependencies"] if line.startswith("llama-cpp-python"))


def cpu_variants(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        return re.findall(r"^llama_cpp/lib/(?:lib)?ggml-cpu-(.+)\.(?:so|dll)$", "\n".join(archive.namelist()), re.M)


def reads_pictures(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        return any(re.match(r"llama_cpp/lib/(lib)?mtmd\.", name) for name in archive.namelist())


def require_long_paths() -> None:
    """Windows cannot otherwise unpack llama-cpp-python's source, and pip blames a missing file."""
    if sys.platform == "win32":
        import ctypes

        if not ctypes.windll.ntdll.RtlAreLongPathsEnabled() & 0xFF:
            sys.exit("Turn on long paths in Windows first: see docs/install.md.")


class Builder:
    """Builds wheels in a scratch folder, and puts them in the output folder once they need no other library."""

    def __init__(self, scratch: Path, output: Path) -> None:
        self.scratch, self.output = scratch, output
        self.tools = scratch / "tools" / "bin"
        if sys.platform == "linux":
            venv.create(self.tools.parent, with_pip=True)
            pip("install", "--quiet", "auditwheel", "patchelf", python=self.tools / "python")

    def build(self, distribution: str, *arguments: str | Path) -> Path:
        pattern = f"{distribution}-*.whl"
        pip("wheel", "--no-deps", "--wheel-dir", self.scratch, *arguments)
        (wheel,) = self.scratch.glob(pattern)
        for older in self.output.glob(pattern):
            older.unlink()
        if sys.platform == "linux":
            # Copies in OpenMP's library, which comes with the compiler, and names the oldest glibc that will do.
            path = f"{self.tools}{os.pathsep}{os.environ['PATH']}"
            repair = [self.tools / "auditwheel", "repair", "--wheel-dir", self.output, wheel]
            subprocess.run(repair, check=True, env=os.environ | {"PATH": path})
        else:
            (self.output / wheel.name).write_bytes(wheel.read_bytes())
        return next(self.output.glob(pattern))

    def llama(self) -> Path:
        for kept in self.output.glob("llama_cpp_python-*.whl"):
            if cpu_variants(kept) and reads_pictures(kept):
                print(f"Keeping {kept}. Delete it to compile llama.cpp again.", flush=True)
                return kept
        require_long_paths()
        return self.build(
            "llama_cpp_python",
            "--no-cache-dir",  # pip's cache ignores flags: it would give, or keep, a build made with others.
            "--no-binary=llama-cpp-python",
            f"--config-settings=cmake.args={';'.join(LLAMA_FLAGS)}",
            f"--config-settings=wheel.exclude={';'.join(LLAMA_UNUSED)}",
            llama_requirement(),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the wheels go")
    parser.add_argument("requirements", nargs="*", help="more to put there, such as pyinstaller or 'localgen[serve]'")
    arguments = parser.parse_args()
    output = arguments.folder.resolve()
    output.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        builder = Builder(Path(scratch), output)
        llama = builder.llama()
        if not (variants := cpu_variants(llama)):
            sys.exit(f"{llama} has no CPU variants. Does CMAKE_ARGS turn them off?")
        localgen = builder.build("localgen", ROOT)
    pip("wheel", "--wheel-dir", output, llama, localgen, *arguments.requirements)
    print(f"\nCPU variants: {', '.join(variants)}")
    print(f'Install with: pip install --no-index --find-links "{arguments.folder}" localgen')


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # The tool has said why.
