"""The models that localgen itself stores.

models/KEY/     the GGUF files and receipt.json, which is written last and proves that they are localgen's
partial/KEY/    unfinished work, kept so that a download can resume
locks/KEY       held by whoever writes either
"""

import errno
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rich.filesize import decimal

from localgen.errors import ModelError
from localgen.store.moving import is_in_use, move_into_place
from localgen.store.progress import POLL_SECONDS, Reporter
from localgen.store.versioned_json import read_versioned, write_versioned

_RECEIPT = "receipt.json"
_CHUNK_BYTES = 4 << 20


class StoredFile(NamedTuple):
    path: Path
    size: int
    sha256: str
    modified: int  # Nanoseconds.

    def touched(self) -> bool:
        # Archives and container images keep only whole seconds.
        return self.path.stat().st_mtime_ns not in (self.modified, self.modified // 10**9 * 10**9)


class Receipt(NamedTuple):
    name: str
    files: list[StoredFile]
    source: str  # The repository or folder that it came from.
    hub_file: str | None  # Its place in that repository; None if it was converted.

    @property
    def present(self) -> bool:
        return all(file.path.is_file() for file in self.files)

    def sizes_match(self) -> bool:
        return self.present and all(file.path.stat().st_size == file.size for file in self.files)

    def intact(self, reporter: Reporter, *, thorough: bool = False) -> bool:
        """Hashes the files that were touched since they were stored, or all of them if `thorough`."""
        try:
            if not self.sizes_match():
                return False
            for file in self.files:
                if thorough or file.touched():
                    if sha256_of(file.path, reporter) != file.sha256:
                        return False
                    with suppress(OSError):  # Saves hashing it next time.
                        os.utime(file.path, ns=(file.modified, file.modified))
        except OSError as error:
            raise ModelError(f"cannot read {error.filename or self.name}: {error.strerror}") from error
        return True


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root

    def receipt(self, name: str) -> Receipt | None:
        return _read_receipt(self.root / "models" / _key(name))

    def receipts(self) -> list[Receipt]:
        found = []
        for folder in sorted(self.root.glob("models/*")):
            with suppress(ModelError):  # One unreadable model must not hide the rest.
                found.append(_read_receipt(folder))
        return [receipt for receipt in found if receipt is not None]

    def partial_folder(self, name: str) -> Path:
        return self.root / "partial" / _key(name)

    def has_files_of(self, name: str) -> bool:
        return self.receipt(name) is not None or self.partial_folder(name).is_dir()

    @contextmanager
    def writing(self, reporter: Reporter) -> Iterator[Path]:
        """Waits until nobody else writes this model, and gives the folder for unfinished files."""
        from filelock import FileLock, Timeout

        partial = self.partial_folder(reporter.name)
        try:
            (self.root / "locks").mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.root / "locks" / _key(reporter.name))
            while not lock.is_locked:
                try:
                    lock.acquire(timeout=POLL_SECONDS * 2, poll_interval=POLL_SECONDS)
                except Timeout:
                    reporter.report("download", _folder_size(partial), None)
            try:
                partial.mkdir(parents=True, exist_ok=True)
                yield partial
            finally:
                with suppress(OSError):
                    partial.rmdir()  # Only if it is empty.
                lock.release()
        except OSError as error:
            if is_in_use(error):
                raise ModelError(
                    f"cannot change {error.filename2 or error.filename}: {error.strerror}. Windows locks a model's "
                    f"file while it is loaded: close the programs that use {reporter.name}, and try again"
                ) from error
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            raise self._cannot_store(
                reporter.name, "the disk is full" if full else error.strerror or str(error)
            ) from error

    def require_space(self, name: str, needed: int) -> None:
        free = shutil.disk_usage(self.root).free
        if needed > free:
            raise self._cannot_store(name, f"it needs {decimal(needed)} and the disk has {decimal(free)} free")

    def commit(self, name: str, hashes: Mapping[Path, str], source: str, hub_file: str | None = None) -> Receipt:
        """Moves finished files, given with their SHA-256, into place. The caller is `writing`."""
        folder = self.root / "models" / _key(name)
        folder.mkdir(parents=True, exist_ok=True)
        previous = self.receipt(name)
        files = []
        for path, sha256 in hashes.items():
            status = path.stat()
            files.append(StoredFile(folder / path.name, status.st_size, sha256, status.st_mtime_ns))
            move_into_place(path, folder / path.name)
        listed = [{**file._asdict(), "path": file.path.name} for file in files]
        write_versioned(folder / _RECEIPT, {"name": name, "source": source, "hub_file": hub_file, "files": listed})
        for stale in {file.path for file in previous.files} - {file.path for file in files} if previous else ():
            stale.unlink(missing_ok=True)
        shutil.rmtree(self.partial_folder(name), ignore_errors=True)
        return Receipt(name, files, source, hub_file)

    def remove(self, name: str) -> int:
        """Deletes the files on the receipt and any unfinished download; returns the bytes freed."""
        with self.writing(Reporter(name)) as partial:
            freed = _folder_size(partial)
            shutil.rmtree(partial)
            if receipt := self.receipt(name):
                for file in receipt.files:
                    with suppress(FileNotFoundError):
                        size = file.path.lstat().st_size
                        file.path.unlink()
                        freed += size
                folder = receipt.files[0].path.parent
                (folder / _RECEIPT).unlink()
                with suppress(OSError):
                    folder.rmdir()  # Stays if the user has put files there.
            return freed

    def _cannot_store(self, name: str, cause: str) -> ModelError:
        return ModelError(
            f"cannot write {name} in {self.root}: {cause}. "
            "Put that right and try again, or set LOCALGEN_CACHE to another folder"
        )


def sha256_of(path: Path, reporter: Reporter) -> str:
    return hash_file(path, reporter).hexdigest()


def hash_file(path: Path, reporter: Reporter) -> "hashlib._Hash":
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
            reporter.check_cancel()
    return digest


def _key(name: str) -> str:
    """A folder name that is safe on every file system, and distinct for every model name."""
    name = name.lower()
    if re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", name):
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{re.sub(r'[^a-z0-9._]+', '-', name).strip('.-')[:80]}+{digest}"


def _read_receipt(folder: Path) -> Receipt | None:
    try:
        stored = read_versioned(folder / _RECEIPT)
        if stored is None:
            return None
        files = [
            StoredFile(folder / file["path"], file["size"], file["sha256"], int(file["modified"]))
            for file in stored["files"]
        ]
        if not files or any(file.path.parent != folder or file.path.name == ".." for file in files):
            return None
        return Receipt(str(stored["name"]), files, str(stored["source"]), stored["hub_file"])
    except (ValueError, KeyError, TypeError):
        return None


def _folder_size(folder: Path) -> int:
    with suppress(OSError):  # Its writer may be renaming files.
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return 0
