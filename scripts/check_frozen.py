"""Proves that an app frozen by PyInstaller generates: one-folder and one-file, with no extra flags.

    pip install . pyinstaller
    python scripts/check_frozen.py [MODEL]

Each app is moved away from where it was built, then run from another folder with an empty environment.
"""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import localgen
from localgen.kernel import runnable_products

APP = """\
import json, sys
sys.stdout = None  # As in an app with no console.
import localgen, psutil

person = localgen.library()["person"].constraint()
with localgen.load(sys.argv[1], download=False) as model:
    result = model.generate("Mira Okafor, 36, lives in Lisbon.", person)
mapped = [item.path for item in getattr(psutil.Process(), "memory_maps", list)()]
report = {"text": result.text, "models": len(localgen.models.list()), "mapped": mapped}
with open("report.json", "w") as file:
    json.dump({**report, "products": model._scheduler.backend.products.name}, file)
sys.stdout = sys.__stdout__  # PyInstaller's console launcher flushes it at exit, and would complain of None.
"""
SYSTEM_VARIABLES = ("HOME", "USERPROFILE", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR")


def freeze(mode: str, folder: Path) -> Path:
    build, moved = folder / "build", folder / "moved é"
    build.mkdir()
    (build / "app.py").write_text(APP)
    run([sys.executable, "-m", "PyInstaller", mode, "app.py"], build)
    shutil.move(build / "dist", moved)
    shutil.rmtree(build)
    name = "app.exe" if sys.platform == "win32" else "app"
    return moved / name if mode == "--onefile" else moved / "app" / name


def check(app: Path, model: Path, folder: Path) -> str:
    elsewhere = folder / "elsewhere"
    elsewhere.mkdir()
    environment = {name: os.environ[name] for name in SYSTEM_VARIABLES if name in os.environ}
    if printed := run([str(app), str(model)], elsewhere, environment):
        sys.exit(f"the app printed:\n{printed}")
    report = json.loads((elsewhere / "report.json").read_text())
    if not localgen.library()["person"].constraint().accepts(report["text"]) or "Mira" not in report["text"]:
        sys.exit(f"the app's answer is wrong: {report['text']}")
    if report["products"] != next(iter(runnable_products()), None):
        sys.exit(f"the app's matrix products are not the fastest: {report['products']}")
    if not report["models"]:
        sys.exit("the app has no catalogue of models")
    # A library found in the environment would work here, and be missing on a user's machine.
    if borrowed := [path for path in report["mapped"] if "site-packages" in path and path != str(model)]:
        sys.exit(f"the app uses files outside its bundle: {borrowed}")
    return str(report["text"])


def run(command: list[str], folder: Path, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stderr[-4000:]}")
    return done.stdout + done.stderr


def main() -> None:
    if not importlib.metadata.entry_points(group="pyinstaller40", module="localgen.freezing"):
        sys.exit("PyInstaller finds the hook only in an installed localgen: pip install . pyinstaller")
    model = localgen.models.path(sys.argv[1] if len(sys.argv) > 1 else "smollm2-135m")
    for mode in ("--onedir", "--onefile"):
        with tempfile.TemporaryDirectory() as name:
            app = freeze(mode, Path(name))
            size = sum(path.lstat().st_size for path in app.parent.rglob("*") if path.is_file())
            print(f"{mode} ({size / 1e6:.0f} MB): {check(app, model, Path(name))}", flush=True)


if __name__ == "__main__":
    main()
