import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz import threads
from tests.fuzz.constraints import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_quick_run(name):
    for seed in range(200):
        TARGETS[name](random.Random(seed))


def test_threads_get_the_answers_of_one():
    threads.share(0)


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_large_inputs():
    command = [sys.executable, "-m", "tests.fuzz.large", "--runs", "6", "--seed", "102", "--scale", "0.01", "--untimed"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
