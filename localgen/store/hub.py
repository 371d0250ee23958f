"""Lists and downloads files of the Hugging Face hub.

huggingface_hub supplies addresses, credentials, the HTTP client and the reading of errors. The transfer is here because
its own cannot be cancelled, and does not resume after the process ends.
"""

import logging
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status  # type: ignore[attr-defined]

from localgen.errors import ModelError
from localgen.store.cache import hash_file
from localgen.store.moving import replace
from localgen.store.progress import POLL_SECONDS, Reporter

T = TypeVar("T")

RETRY_DELAYS = (0.2, 1.0, 3.0)  # Seconds. The count starts afresh whenever an attempt gains ground.
_THREAD_NAME = "localgen-hub"
_REPORT_BYTES = 1 << 20
_log = logging.getLogger("localgen.store")


class RefusedError(ModelError):
    """The hub answered, and will not serve this."""


class _InterruptedError(ModelError):
    """Trying again may help."""


class RemoteFile(NamedTuple):
    repository: str
    name: str
    size: int
    etag: str  # The SHA-256 of a large file, or the Git hash of a small one.


def list_files(repository: str, reporter: Reporter) -> list[str]:
    def ask() -> Iterator[str]:
        info = huggingface_hub.HfApi(_endpoint()).model_info(repository, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        yield from (sibling.rfilename for sibling in info.siblings or ())

    return list(_request(ask, repository, reporter))


def describe_files(repository: str, names: Iterable[str], reporter: Reporter) -> list[RemoteFile]:
    def ask() -> Iterator[RemoteFile]:
        for name in names:
            metadata = huggingface_hub.get_hf_file_metadata(_url(repository, name))
            if metadata.size is None or metadata.etag is None:
                raise RefusedError(f"the hub gives no size or hash for {name} of {repository}, so it cannot be checked")
            yield RemoteFile(repository, name, metadata.size, metadata.etag)

    return list(_request(ask, repository, reporter))


def bytes_to_fetch(files: Sequence[RemoteFile], folder: Path) -> int:
    return sum(file.size - _size(_partial_path(file, folder)) for file in files)


def download(files: Sequence[RemoteFile], folder: Path, reporter: Reporter) -> dict[Path, str]:
    """Fetches what `folder` still lacks of these files, and returns each one's path and SHA-256."""
    wanted = {_partial_path(file, folder): file for file in files}
    for stale in set(folder.glob("*.part")) - set(wanted):  # Of an earlier revision.
        stale.unlink()
    total, before = sum(file.size for file in files), 0
    hashes = []
    for path, file in wanted.items():
        hashes.append(_Transfer(file, path, reporter, before, total).run())
        before += file.size
    paths = [replace(path, folder / PurePosixPath(file.name).name) for path, file in wanted.items()]
    return dict(zip(paths, hashes, strict=True))


def keep_for_next_time(files: Sequence[RemoteFile], folder: Path) -> None:
    """Undoes the last step of `download`, so that the next one finds these files complete."""
    for file in files:
        with suppress(OSError):
            (folder / PurePosixPath(file.name).name).replace(_partial_path(file, folder))


class _Transfer:
    def __init__(self, file: RemoteFile, path: Path, reporter: Reporter, before: int, total: int) -> None:
        self.file, self.path, self.reporter = file, path, reporter
        self.before, self.total = before, total
        if not path.exists() or _size(path) > file.size:
            path.write_bytes(b"")
        self.done = self.resumed_at = _size(path)
        self.report()
        self.digest = hash_file(path, reporter)

    def run(self) -> str:
        failures, furthest = 0, self.done
        while self.done < self.file.size:
            try:
                self.attempt()
            except _InterruptedError as error:
                failures, furthest = 0 if self.done > furthest else failures + 1, max(furthest, self.done)
                if failures == len(RETRY_DELAYS):
                    raise ModelError(f"{error}. What has arrived is kept: try again to resume") from error
                _log.info("%s; trying again", error)
                (self.reporter.cancel.wait if self.reporter.cancel else time.sleep)(RETRY_DELAYS[failures])
                self.reporter.check_cancel()
        sha256 = self.digest.hexdigest()
        if self.done == self.file.size and (sha256 == self.file.etag or not _is_sha256(self.file.etag)):
            return sha256
        self.path.unlink()
        if self.resumed_at:  # The part left by an earlier run may be the faulty one.
            return _Transfer(self.file, self.path, self.reporter, self.before, self.total).run()
        raise ModelError(
            f"{self.file.name} of {self.file.repository} arrived damaged: its size or SHA-256 is not what the hub "
            "states. It was discarded; try again"
        )

    def attempt(self) -> None:
        start = reported = self.done
        chunks = _request(lambda: _stream(self.file, start), self.file.repository, self.reporter)
        with self.path.open("ab") as target, closing(chunks):
            for chunk in chunks:
                target.write(chunk)
                self.digest.update(chunk)
                self.done += len(chunk)
                if self.done > self.file.size:
                    return
                if self.done - reported >= min(_REPORT_BYTES, self.file.size // 100) or self.done == self.file.size:
                    reported = self.done
                    target.flush()
                    self.report()
        if self.done < self.file.size:
            raise _InterruptedError(f"the download of {self.file.name} ended early")

    def report(self) -> None:
        self.reporter.report("download", self.before + self.done, self.total)


def _stream(file: RemoteFile, start: int) -> Iterator[bytes]:
    """The file's bytes from `start` on. The client drops the credentials when it is sent on to another host."""
    headers = {**build_hf_headers(library_name="localgen"), "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    url, timeout = _url(file.repository, file.name), constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as response:
        hf_raise_for_status(response)
        skip = 0 if response.status_code == 206 else start  # A server may ignore the range.
        for chunk in response.iter_bytes():
            if len(chunk) > skip:
                yield chunk[skip:]
            skip = max(0, skip - len(chunk))


def _request(produce: Callable[[], Iterable[T]], repository: str, reporter: Reporter) -> Generator[T, None, None]:
    """Runs `produce` on a thread that touches only the network, so that a cancel need not wait for a silent server."""
    if constants.HF_HUB_OFFLINE:
        raise ModelError(f"{reporter.name} is not on this machine, and HF_HUB_OFFLINE forbids downloads")
    messages: queue.Queue[tuple[T] | Exception | None] = queue.Queue(maxsize=64)
    abandoned = threading.Event()

    def send(message: tuple[T] | Exception | None) -> bool:
        while not abandoned.is_set():
            with suppress(queue.Full):
                messages.put(message, timeout=POLL_SECONDS)
                return True
        return False

    def work() -> None:
        try:
            if all(send((item,)) for item in produce()):
                send(None)
        except Exception as error:
            send(error)

    reporter.check_cancel()
    for handler in logging.getLogger("huggingface_hub").handlers:
        handler.addFilter(_is_not_ours)
    threading.Thread(target=work, name=_THREAD_NAME, daemon=True).start()
    try:
        while True:
            reporter.check_cancel()
            try:
                message = messages.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if message is None:
                return
            if isinstance(message, Exception):
                raise _explain(message, repository) from message
            yield message[0]
    finally:
        abandoned.set()


def _is_not_ours(record: logging.LogRecord) -> bool:
    """huggingface_hub's own handler prints to stderr, which localgen must not cause."""
    return record.threadName != _THREAD_NAME


def _explain(error: Exception, repository: str) -> ModelError:
    if isinstance(error, ModelError):
        return type(error)(*error.args)
    log_in = "log in with `hf auth login` or set HF_TOKEN"
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return RefusedError(f"{repository} is gated. Accept its terms at {_endpoint()}/{repository}, then {log_in}")
    if isinstance(error, errors.EntryNotFoundError) and status:
        return RefusedError(f"{repository} lists a file that the hub does not have ({error.response.url})")  # type: ignore[attr-defined]
    if isinstance(error, errors.HFValidationError):
        return RefusedError(f"{repository} is no valid repository name: {error}")
    if status in (401, 403, 404):
        return RefusedError(
            f"the repository {repository} was not found on the hub, or is closed to you (HTTP {status}). "
            f"Check the spelling; if it is private or gated, {log_in}"
        )
    if status is not None:
        kind = _InterruptedError if status in (408, 429) or status >= 500 else ModelError
        return kind(f"the hub answered HTTP {status} for {repository}; wait a little")
    cause = str(error).partition("\n")[0] or type(error).__name__
    return _InterruptedError(f"cannot reach {_endpoint()} for {repository} ({cause}); check the network connection")


def _endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or constants.ENDPOINT).rstrip("/")


def _url(repository: str, name: str) -> str:
    return huggingface_hub.hf_hub_url(repository, name, endpoint=_endpoint())


def _partial_path(file: RemoteFile, folder: Path) -> Path:
    name = PurePosixPath(file.name).name
    if name in ("", "..") or re.search(r"[\\:\0]", name):
        raise RefusedError(f"{file.repository} has a file name that is unsafe to store: {file.name!r}")
    return folder / f"{name}.{re.sub(r'[^0-9A-Za-z]', '', file.etag)[:16]}.part"


def _is_sha256(etag: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{64}", etag) is not None


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
