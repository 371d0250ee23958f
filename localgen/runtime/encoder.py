"""The thread that encodes the tiles that queries wait for, while the scheduler goes on with the other queries."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from localgen.runtime.cores import Cores
from localgen.runtime.tiles import Encoding, Tile

if TYPE_CHECKING:
    from localgen.runtime.projector import Projector


class Encoder:
    """The scheduler says what is wanted. The thread lives as long as anything is."""

    def __init__(self, projector: Callable[[], "Projector"], cores: Cores) -> None:
        self._projector, self._cores = projector, cores
        self._wanted: Sequence[Tile] = ()
        self._current: Encoding | None = None
        self._on_news: Callable[[], None] = lambda: None
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._is_running = False

    def want(self, tiles: Sequence[Tile], on_news: Callable[[], None]) -> None:
        """In the order of need. `on_news` is called when one is encoded, or has failed."""
        with self._lock:
            self._wanted, self._on_news = tiles, on_news
            if tiles and not self._is_running:
                thread = threading.Thread(target=self._run, name="localgen encoder", daemon=True)
                thread.start()
                self._thread, self._is_running = thread, True

    def stop(self) -> None:
        self.want((), lambda: None)
        self._cores.rest()
        if self._thread is not None:
            self._thread.join()

    def go_on(self) -> bool:
        """For the projector to call in the midst of a tile."""
        self._cores.give_way()
        return any(tile.encoding is self._current for tile in self._wanted)

    def _run(self) -> None:
        while True:
            with self._lock:
                tile = next((each for each in self._wanted if not (each.is_encoded or each.encoding.error)), None)
                if tile is None:
                    self._current, self._is_running = None, False
                    return
            self._current = tile.encoding
            try:
                self._encode(tile.encoding)
            except Exception as error:  # It belongs to the calls that have this picture.
                tile.encoding.error = error
                self._on_news()

    def _encode(self, encoding: Encoding) -> None:
        projector = self._projector()
        with projector.cut(encoding.picture.pixels().resize(encoding.size)) as chunks:
            while tile := next((t for t in self._wanted if t.encoding is encoding and not t.is_encoded), None):
                with self._cores.encoding():
                    embeddings = projector.encode(chunks[tile.number])
                if embeddings is not None:
                    encoding.tiles[tile.number] = embeddings
                    self._on_news()
