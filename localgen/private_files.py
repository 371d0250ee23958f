"""Files of localgen's own that hold users' text: only their owner reads them, and they do not stay for ever."""

import contextlib
import os
import time
from pathlib import Path

KEPT_DAYS = 30


def state_folder(name: str) -> Path:
    import platformdirs

    return platformdirs.user_state_path("localgen") / name


def make_private(path: Path) -> None:
    """Creates the file and its folder if need be. It also narrows a file that an earlier version left open."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with contextlib.suppress(OSError):  # Some file systems have no modes.
        path.chmod(0o600)


def create_like(path: Path, source: str | os.PathLike[str]) -> None:
    """A new file that is made from `source` is closed to those who cannot read that, or all files in it."""
    with contextlib.suppress(OSError):  # Whoever writes it reports the cause.
        mode = os.stat(source).st_mode if os.path.exists(source) else 0o666
        for parent, _, names in os.walk(source):
            for file in (Path(parent, name) for name in names if not name.startswith(".")):
                mode &= file.stat().st_mode if os.path.exists(file) else mode
        group, others = (0o060 if mode & 0o040 else 0), (0o006 if mode & 0o004 else 0)
        path.touch(0o600 | group | others, exist_ok=False)


def is_expired(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime < time.time() - KEPT_DAYS * 24 * 3600
    return False


def expired(folder: Path, pattern: str) -> list[Path]:
    with contextlib.suppress(OSError):
        return [path for path in folder.glob(pattern) if is_expired(path)]
    return []


def remove_expired(folder: Path, pattern: str) -> None:
    for path in expired(folder, pattern):
        with contextlib.suppress(OSError):
            path.unlink()
