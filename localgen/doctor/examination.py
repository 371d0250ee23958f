"""Runs the checks in a child process, so that a crash in native code is a finding like any other."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from localgen.doctor.checks import CHECKS, Patient, run_check
from localgen.doctor.facts import Fact, without_secrets

PATIENCE_SECONDS = 300

_MARK = "localgen doctor: "  # Native code may print too.
_ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)  # The second is Windows's.


def examine(model: str | None = None, *, threads: int | None = None, gpu_layers: int | None = None) -> Iterator[Fact]:
    """Downloads nothing, and writes only temporary files."""
    patient = Patient(model, threads, gpu_layers)
    run = _from_this_process if getattr(sys, "frozen", False) else _from_children
    for fact in run(patient):
        yield fact._replace(text=without_secrets(fact.text))


def _from_this_process(patient: Patient) -> Iterator[Fact]:
    """A frozen application has no interpreter to start."""
    for topic in CHECKS:
        yield from run_check(topic, patient)


def _from_children(patient: Patient) -> Iterator[Fact]:
    """After a crash, a new child takes the checks that are left."""
    topics = list(CHECKS)
    package_parent = str(Path(__file__).parents[2])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [package_parent, *sys.path]))}
    environment["GGML_NO_BACKTRACE"] = "1"  # Or an abort starts a debugger.
    while topics:
        program = f"from {__name__} import report; report()"
        command = [sys.executable, "-P", "-c", program, json.dumps([patient, topics])]
        with (
            tempfile.TemporaryFile() as log,
            subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
            ) as child,
        ):
            assert child.stdout is not None
            timer = threading.Timer(PATIENCE_SECONDS, child.kill)
            timer.start()
            try:
                for line in child.stdout:
                    _, marked, message = line.decode(errors="replace").partition(_MARK)
                    if marked and (fact := json.loads(message)):
                        yield Fact(*fact)
                    elif marked:
                        del topics[0]
                status, too_slow = child.wait(), timer.finished.wait(0.1)
            finally:
                timer.cancel()
                child.kill()
            if topics:
                log.seek(0)
                last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
                cause = f"gave no answer in {PATIENCE_SECONDS} s" if too_slow else _death(status)
                yield Fact(topics.pop(0), f"the check {cause}" + (f" ({last_words})" if last_words else ""), "error")


def report() -> None:
    """The child's side. A null ends each check."""
    patient, topics = json.loads(sys.argv[1])
    for topic in topics:
        for fact in run_check(topic, Patient(*patient)):
            print(_MARK + json.dumps(fact), flush=True)
        print(_MARK + "null", flush=True)


def _death(status: int) -> str:
    if status in _ILLEGAL_INSTRUCTION:
        return (
            "died of an illegal instruction: native code was built for a newer processor. "
            "Build llama-cpp-python again on this machine, with pip's --no-cache-dir"
        )
    return f"died: {signal.strsignal(-status)}" if status < 0 else f"ended with status {status}"
