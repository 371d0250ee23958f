"""Writes tasks for the parrot model, and scores them."""

import csv
import json
from pathlib import Path

from tests.cli.commands import invoke


def saying(number, *said):
    return f"row {number} -> {json.dumps(said)}"


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_csv(path, rows, **style):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **style).writerows(rows)


def write_task(settings, pairs, examples=()):
    Path("task").mkdir(exist_ok=True)
    Path("task/task.json").write_text(json.dumps(settings))
    for name, rows in (("test", pairs), ("examples", examples)):
        if rows:
            write_lines(f"task/{name}.jsonl", [{"text": text, "value": value} for text, value in rows])


def report_of(*arguments):
    result = invoke("eval", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
