#!/usr/bin/env bash
# Installs a wheel, and then a git URL, outside the checkout, and runs the main job with each.
# It borrows the dependencies of .venv (see `make test`) so as not to compile llama.cpp again.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-$root/.venv/bin/python}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$python" -m pip wheel -q --no-deps -w wheels "$root"
for source in wheels/*.whl "git+file://$root"; do
    rm -rf site
    "$python" -m pip install -q --no-deps --target site "$source"
    PYTHONPATH=$scratch/site "$python" - <<'PYTHON'
import json, pathlib, subprocess, sys
import _localgen_kernel, localgen, localgen_tui

site = pathlib.Path("site").resolve()
assert all(site in pathlib.Path(module.__file__).parents for module in (_localgen_kernel, localgen, localgen_tui))
assert (site / "localgen/py.typed").exists() and list(site.glob("localgen_tui/*.tcss"))
job = ["run", "Ada Lovelace, 36, lives in London.", "--schema", "person", "--model", "smollm2-135m", "--no-stdin"]
answer = json.loads(subprocess.check_output([sys.executable, "-m", "localgen", *job]))
assert answer.keys() == {"name", "age", "city"}, answer
PYTHON
    echo "installed and ran: $source"
done
