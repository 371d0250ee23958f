#!/usr/bin/env bash
# Installs a wheel, and then a git URL, outside the checkout, and runs the main job with each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-$root/.venv/bin/python}
unset PYTHONPATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$python" -m pip wheel -q --no-deps -w wheels "$root"
for source in wheels/*.whl "git+file://$root"; do
    # A new environment borrows the dependencies of .venv, so as not to compile llama.cpp again. Python does not read
    # the .pth files of a borrowed folder, which keeps the editable install out of sight.
    "$python" -m venv --clear --without-pip env
    "$python" -c 'import sys; print(*(path for path in sys.path if path.endswith("site-packages")), sep="\n")' \
        >"$(echo env/lib/python*/site-packages)/borrowed.pth"
    env/bin/python -m pip install -q --no-deps --ignore-installed "$source"
    env/bin/python - <<'PYTHON'
import json, pathlib, subprocess, sysconfig
import _localgen_kernel, localgen, localgen_tui

site = pathlib.Path(sysconfig.get_path("platlib"))
assert all(site in pathlib.Path(module.__file__).parents for module in (_localgen_kernel, localgen, localgen_tui))
assert (site / "localgen/py.typed").exists() and list(site.glob("localgen_tui/**/*.tcss"))
job = ["run", "Ada Lovelace, 36, lives in London.", "--schema", "person", "--model", "smollm2-135m", "--no-stdin"]
answer = json.loads(subprocess.check_output(["env/bin/localgen", *job, "--threads", "1"]))
assert answer.keys() == {"name", "age", "city"}, answer
PYTHON
    echo "installed and ran: $source"
done
