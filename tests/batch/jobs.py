import json
from pathlib import Path

from tests.cli.commands import invoke


def run(name, data, *flags):
    """Saves an input and runs a batch on it. Gives the result, and the rows that went to stdout."""
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    result = invoke("batch", name, *flags)
    return result, [json.loads(line) for line in result.stdout.splitlines()]
