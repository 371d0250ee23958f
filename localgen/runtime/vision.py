"""Turns a prompt's pictures into tokens, and keeps the embeddings of the latest."""

import hashlib
import itertools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from localgen.errors import GenerationError, ModelError
from localgen.runtime.cores import Cores
from localgen.runtime.encoder import Encoder
from localgen.runtime.jobs import current_scope
from localgen.runtime.tiles import Encoding, Tile, TileShape
from localgen.store.fingerprints import fingerprint
from localgen.store.footprint import PICTURE_PASS_TOKENS
from localgen.store.projectors import check_projector, family_of

if TYPE_CHECKING:
    from localgen.documents.picture_input import Picture
    from localgen.runtime.projector import Projector, Size

MOST_KEPT_BYTES = 256 << 20
_MOST_KEPT_PICTURES = 1024
_MOST_PIXELS = 4096 * 4096  # No family looks at more, and mtmd is slow to scale them down.
_NARROWEST = 64  # mtmd rounds the short side of a narrower strip to nothing.
_SHRINKING = [0.9**step for step in range(44)]
_NO_MTMD = (
    "this llama-cpp-python was built without mtmd, which reads pictures. Build it again, with no -DLLAVA_BUILD=OFF in "
    "CMAKE_ARGS: `make` in a clone, or `pip install --force-reinstall --no-deps --no-cache-dir llama-cpp-python=={}`"
)


class Vision:
    """The projector is loaded for the first picture, so a model that gets only text pays nothing for it."""

    def __init__(
        self,
        path: Path,
        model: Path,
        cores: Cores,
        *,
        threads: int,
        uses_gpu: Callable[[], bool],
        products: str | None,
        max_tokens: int | None,
    ) -> None:
        self.path = path
        self.encoder = Encoder(self.projector, cores)
        self._model, self._threads, self._uses_gpu, self._products = model, threads, uses_gpu, products
        self._max_tokens = max_tokens
        self._projector: Projector | None = None
        self._fingerprint = self._family = ""
        self._kept: dict[tuple[str, bytes], Encoding] = {}
        """By cache scope and picture, the last used last."""
        self._lock = threading.RLock()
        self._closed = False

    def tokens(self, pictures: Sequence["Picture"], most: int) -> list[list[int]]:
        """For each picture of a prompt. It stops early once they are more than `most` in all."""
        encodings, found = list(map(self._encoding, pictures)), []
        with self._lock:
            layouts = self.projector().lay_out([encoding.size for encoding in encodings])
            for encoding, layout in zip(encodings, layouts, strict=True):
                found.append(list(_spelt(encoding, layout)))
                if sum(map(len, found)) > most:
                    break
        return found

    def projector(self) -> "Projector":
        with self._lock:
            if self._closed:
                raise ModelError("the model is closed")
            if self._projector is None:
                self._projector = self._load()
            return self._projector

    def unload(self, *, for_good: bool) -> None:
        self.encoder.stop()
        with self._lock:
            self._closed |= for_good
            self._kept.clear()
            if self._projector is not None:
                self._projector.close()
            self._projector = None

    def _load(self) -> "Projector":
        try:
            from localgen.runtime.projector import Projector
        except (ImportError, OSError, RuntimeError, AttributeError) as error:
            import llama_cpp

            raise ModelError(_NO_MTMD.format(llama_cpp.__version__)) from error
        self._family, earlier = family_of(check_projector(self.path)), self._fingerprint
        if (found := fingerprint(self.path)) != earlier and earlier:
            raise ModelError(f"{self.path} has changed since it was first loaded; load it again")
        self._fingerprint = found
        return Projector(
            self.path,
            self._model,
            threads=self._threads,
            gpu=self._uses_gpu(),
            products=self._products,
            max_tokens=self._max_tokens,
            go_on=self.encoder.go_on,
        )

    def _encoding(self, picture: "Picture") -> Encoding:
        name = current_scope(), picture.digest
        with self._lock:
            self.projector()
            known = self._kept.get(name)
        size = known.size if known else picture.pixels().size
        with self._lock:
            encoding = self._kept.pop(name, None)
            if encoding is None or encoding.error:
                size = size if known else self._fitted(size)
                key = hashlib.sha256(repr((self._fingerprint, self._max_tokens, size)).encode() + picture.digest)
                encoding = Encoding(picture, size, key.digest())
            self._make_room()
            return self._kept.setdefault(name, encoding)

    def _make_room(self) -> None:
        """A prompt holds its own pictures, so none is lost to a call."""
        room = MOST_KEPT_BYTES
        for count, (name, encoding) in enumerate(reversed(list(self._kept.items())), 1):
            room -= len(encoding.picture.data) + sum(tile.nbytes for tile in list(encoding.tiles.values()))
            if room < 0 or count >= _MOST_KEPT_PICTURES:
                del self._kept[name]

    def _fitted(self, size: "Size") -> "Size":
        """The largest size at which a picture has few enough tokens. Not every family obeys mtmd's limit."""
        projector, scale = self.projector(), min(math.sqrt(_MOST_PIXELS / math.prod(size)), 1)
        most = min(self._max_tokens or math.inf, math.inf if projector.is_causal else PICTURE_PASS_TOKENS)
        smaller = (_scaled(size, scale * share) for share in _SHRINKING)
        # Families that enlarge every picture take tiles by its shape alone.
        squarer = (_scaled(size, scale, longest=max(max(size) * share, min(size))) for share in _SHRINKING)
        best, fewest = size, list[int]()
        for candidate in itertools.chain(smaller, squarer):
            rows = projector.rows(candidate)
            if not fewest or sum(rows) < sum(fewest):
                best, fewest = candidate, rows
            if sum(fewest[1:] or fewest) <= most:  # Of several tiles, one shows the whole.
                break
        if not projector.is_causal and max(fewest) > PICTURE_PASS_TOKENS:
            problem = f"needs {max(fewest)} tokens in one pass, and the limit is {PICTURE_PASS_TOKENS}"
            raise GenerationError(f"a projector of the family {self._family} {problem}", option="images")
        return best


def _scaled(size: "Size", scale: float, longest: float = math.inf) -> "Size":
    width, height = (max(round(min(side, longest) * scale), 1) for side in size)
    return max(width, -(-height // _NARROWEST)), max(height, -(-width // _NARROWEST))


def _spelt(encoding: Encoding, layout: list[int | TileShape]) -> Iterator[int]:
    numbers = itertools.count()
    for item in layout:
        if isinstance(item, TileShape):
            yield from Tile(encoding, next(numbers), item).tokens()
        elif item >= 0:  # Otherwise the vocabulary lacks one of the family's markers.
            yield item
        else:
            raise ModelError("the projector is not this model's: the vocabulary lacks its markers for a picture")
