"""Every feature through every interface that offers it: time, peak memory, and the floor of the model's own passes.

    python benchmarks/interfaces.py matrix [--feature NAME ...] [--interface NAME ...] [--size 1 10 100]
    python benchmarks/interfaces.py again --against PYTHON
    python benchmarks/interfaces.py resume [--rows N] [--tiny]

`again` times a second one-line `localgen extract`, beside the localgen that another Python has. `resume` takes short
rows through a learnt task into a workbook, kills the job halfway, and runs it again.
"""

import argparse
import compileall
import importlib.util
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from interface_features import FEATURES, prepare, prepare_long_job, short_rows
from interface_runs import Measure, Run, measure

import localgen

INTERFACES = ("library", "command", "batch", "server", "workbench")
OTHER_FIELDS = ("phone", "city", "colour", "shop", "street")


def row(*cells: object) -> None:
    print("|", " | ".join(f"{each:.2f}" if isinstance(each, float) else str(each) for each in cells), "|", flush=True)


def apart(function: Any, *arguments: Any) -> Any:
    """A child's peak memory starts from its parent's, so this process stays small."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def model_path(name: str) -> Path:
    return localgen.models.path(name).absolute()


def matrix(arguments: argparse.Namespace, scratch: Path) -> None:
    """Growth is that of the time from the first pass on, against the size that is a tenth."""
    row("Feature", "Size", "Interface", "Seconds", "CPU", "Start", "Floor", "MiB", "By floor", "By library", "Growth")
    for name in arguments.feature:
        feature, found = FEATURES[name], dict[tuple[str, float], Measure]()
        model = apart(model_path, arguments.vision_model if name == "pictures" else arguments.model)
        for size in arguments.size or [size for size in (1, 10, 100) if size <= feature.largest]:
            (inputs := scratch / f"{name}-{size}").mkdir()
            apart(prepare, name, size, inputs)
            for interface in filter(arguments.interface.__contains__, feature.interfaces.split()):
                if interface == "command" and feature.answers(size) > 1 and name not in ("eval", "learn"):
                    continue
                folder = shutil.copytree(inputs, scratch / f"{name}-{size}-{interface}")
                found[interface, size] = this = measure(name, interface, size, folder, model, arguments.threads)
                library, smaller = found.get(("library", size)), found.get((interface, size / 10))
                ratios = [this.seconds / this.floor, this.seconds / library.seconds if library else ""]
                growth = (this.seconds - this.start) / (smaller.seconds - smaller.start) if smaller else ""
                times = [this.seconds, this.processor, this.start, this.floor]
                row(name, size, interface, *times, this.mebibytes, *ratios, growth)


def again(arguments: argparse.Namespace, scratch: Path) -> None:
    """Each Python has caches of its own, which a first run fills. No two runs have the same text."""
    flags = ["--model", apart(model_path, arguments.model), "--threads", str(arguments.threads)]
    pythons = [sys.executable, *arguments.against]

    def timed(python: str, year: int, field: str) -> float:
        own = dict.fromkeys(("LOCALGEN_CACHE", "XDG_STATE_HOME"), str(scratch / str(pythons.index(python))))
        asked = ["--text", f"Ada Lovelace ordered two lamps on March 3rd, {year}."]
        asked += ["--schema", f"customer, quantity int, ordered date, {field}?"]
        began, command = time.perf_counter(), [python, "-P", "-m", "localgen", "extract", *asked, *flags]
        done = subprocess.run(command, env=os.environ | own | {"PYTHONDONTWRITEBYTECODE": ""}, capture_output=True)
        if f"{year}-03-03" not in done.stdout.decode():
            raise SystemExit(f"{python} answered {done.stdout + done.stderr}")
        return time.perf_counter() - began

    runs = ["email", *(field for other in OTHER_FIELDS[: arguments.rounds] for field in ("email", other))]
    times = [[timed(python, year, field) for python in pythons] for year, field in enumerate(runs, 2001)]
    row("Python", "First run", "Again, median", "With a new schema, median")
    for python, (first, *rest) in zip(pythons, zip(*times, strict=True), strict=True):
        row(python, first, statistics.median(rest[::2]), statistics.median(rest[1::2]))


def lost_rows(folder: Path, count: int, answers: list[str]) -> tuple[int, int]:
    """By another reader than the one that wrote it. Also how many rows are not as the library has them."""
    from python_calamine import CalamineWorkbook

    rows = CalamineWorkbook.from_path(folder / "out.xlsx").get_sheet_by_index(0).to_python()[1:]
    in_place = sum(cells[0] == text for cells, (text, _) in zip(rows, short_rows(count), strict=False))
    values = ([each if each is not None else "" for each in json.loads(line).values()] for line in answers)
    different = sum(cells[1:3] != value for cells, value in zip(rows, values, strict=False))
    return max(count, len(rows)) - in_place, different


def resume(arguments: argparse.Namespace, scratch: Path) -> None:
    name, count = "extract-examples", arguments.rows
    model = apart(prepare_long_job, scratch, count, None if arguments.tiny else apart(model_path, arguments.model))
    library, answers = Run(scratch, "library", name, model, arguments.threads).ended()
    command = ["command", name, "batch", "rows.csv", "-o", "out.xlsx", "--task", "task"]
    command += ["--model", model, "--threads", arguments.threads]
    (scratch / "passes.json").unlink()
    run = Run(scratch, *command)
    time.sleep(library.start + (library.seconds - library.start) / 2)
    os.kill(run.process.pid, signal.SIGKILL)
    killed, _ = run.ended(-signal.SIGKILL)
    resumed, _ = Run(scratch, *command).ended()
    print(next(line for line in (scratch / "errors.txt").read_text().splitlines() if "already in" in line))
    print(f"processor seconds: {library.processor:.1f} and {killed.processor + resumed.processor:.1f}")
    row("Rows", "Library, s", "Floor", "MiB", "Killed, s", "Resumed, s", "MiB", "By library", "Lost", "Different")
    batch = [killed.seconds, resumed.seconds, max(killed.mebibytes, resumed.mebibytes)]
    ratio = (killed.seconds + resumed.seconds) / library.seconds
    row(count, library.seconds, library.floor, library.mebibytes, *batch, ratio, *lost_rows(scratch, count, answers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=(parts := {each.__name__: each for each in (matrix, again, resume)}))
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--vision-model", default="smolvlm-256m")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--feature", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--size", nargs="+", type=int, help="default: 1, 10 and, but for OCR and pictures, 100")
    parser.add_argument("--against", nargs="+", default=[], metavar="PYTHON")
    parser.add_argument("--rounds", type=int, choices=range(1, len(OTHER_FIELDS) + 1), default=3)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--tiny", action="store_true", help="a model with random weights, which takes almost no time")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    for package in ("localgen", "localgen_tui"):  # As pip does for an installed package.
        compileall.compile_dir(importlib.util.find_spec(package).submodule_search_locations[0], quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments, Path(scratch))


if __name__ == "__main__":
    main()
