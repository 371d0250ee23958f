"""What the user has chosen: the default model, the cache folder, and whether to download."""

import os
from pathlib import Path

import platformdirs

from localgen.errors import ModelError
from localgen.store.versioned_json import read_versioned, write_versioned

PathArgument = str | os.PathLike[str]


def cache_folder(chosen: PathArgument | None = None) -> Path:
    if not isinstance(chosen, str | os.PathLike | None):
        raise ModelError(f"cache_dir must be a path, not {chosen!r}")
    folder = chosen or os.environ.get("LOCALGEN_CACHE") or platformdirs.user_cache_dir("localgen", appauthor=False)
    return Path(os.path.expanduser(folder)).absolute()


def require_downloads(name: str, download: bool | None = None) -> None:
    if download is None and os.environ.get("LOCALGEN_OFFLINE", "").lower() not in ("", "0", "false", "no", "off"):
        raise ModelError(f"{name} is not on this machine, and downloads are turned off by LOCALGEN_OFFLINE")
    if download is not None and not download:
        raise ModelError(f"{name} is not on this machine, and downloads are turned off")


def chosen_default() -> str | None:
    return os.environ.get("LOCALGEN_MODEL") or saved_default() or None


def saved_default() -> str | None:
    try:
        name = (read_versioned(settings_file()) or {}).get("default")
    except ValueError as error:
        raise ModelError(f"{settings_file()} is damaged ({error}); delete it, or set the default again") from error
    return name if isinstance(name, str) else None


def save_default(name: str | None) -> None:
    path = settings_file()
    try:
        stored = read_versioned(path) or {}
    except ValueError:
        stored = {}
    try:
        write_versioned(path, {**stored, "default": name})
    except OSError as error:
        raise ModelError(f"cannot save the default model in {path}: {error.strerror}") from error


def settings_file() -> Path:
    # platformdirs ignores XDG_CONFIG_HOME on some systems, and whoever sets it means it.
    base = os.environ.get("XDG_CONFIG_HOME")
    folder = Path(base, "localgen") if base else platformdirs.user_config_path("localgen", appauthor=False)
    return folder / "models.json"
