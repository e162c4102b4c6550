"""From a default or a user's file to checked, neutral weights in the cache."""

import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock
from safetensors.numpy import load_file

from ser_repro.download import download
from ser_repro.errors import InputError
from ser_repro.storage import cache_dir, digest_of, writing
from ser_repro.tensor_files import description_of, write_tensors
from ser_repro.weights.layouts import FAMILIES, Tensors
from ser_repro.weights.readers import read
from ser_repro.weights.sources import SOURCES


@dataclass(frozen=True)
class Pretrained:
    """A trunk's weights, ready to load.

    Attributes:
        path: The neutral safetensors file. `resolve` and the builders' `weights=` accept it.
        digest: Stands for the tensors, whatever format they came in.
        variant: "caffe", "torchvision" or "vggish".
        has_dense: Whether AlexNet's fc6 and fc7 are there.
        official: Whether they come from the checked default file, downloaded or passed by path.
    """

    path: Path
    digest: str
    variant: str
    has_dense: bool
    official: bool

    def tensors(self) -> Tensors:
        """The arrays, by `<layer>.kernel` and `<layer>.bias`."""
        return load_file(self.path)


def resolve(family: str, source: str | Path) -> Pretrained:
    """The weights of `family` ("alexnet" or "vggish") from `source`: "default", or a file."""
    if family not in SOURCES:
        raise ValueError(f"`family` must be one of {list(SOURCES)}. Received: {family!r}")
    if source == "default":
        published, advice = SOURCES[family], "Pass a copy with --weights PATH, or --weights none."
        return _converted(published.digest, partial(download, published.url, published.digest, otherwise=advice))
    pretrained = _from_file(Path(source).expanduser())
    if FAMILIES[pretrained.variant] != family:
        raise InputError(f"{source} holds {FAMILIES[pretrained.variant]} weights, but this model needs {family}'s")
    return pretrained


def family_of(path: str | Path) -> str:
    """Whether a weight file is for "alexnet" or "vggish"."""
    return FAMILIES[_from_file(Path(path).expanduser()).variant]


def _from_file(path: Path) -> Pretrained:
    if path.resolve().parent == _folder() and (pretrained := _cached(path.resolve())):
        return pretrained
    # Hashed as its publisher did, a copy of a default file is recognised, and then serves as the default too.
    published = {Path(source.url).suffix: source.digest for source in SOURCES.values()}
    algorithm = published.get(path.suffix.lower(), "sha256").split(":")[0]
    try:
        with path.open("rb") as file:
            file_digest = f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"
    except OSError as error:
        raise InputError(f"Cannot use {path} as weights: {error.strerror}") from error
    return _converted(file_digest, lambda folder: path)


def _folder() -> Path:
    return cache_dir().resolve() / "weights"


def _cached(path: Path) -> Pretrained | None:
    """Describe a converted file. One that is absent or damaged gives None, and so is made again."""
    description = description_of(path)
    return Pretrained(path, **description) if description and "variant" in description else None


def _converted(file_digest: str, obtain: Callable[[Path], Path]) -> Pretrained:
    """The cache's conversion of the file with this digest. `obtain` gets a scratch folder and returns that file."""
    path = _folder() / f"{digest_of(file_digest)}.safetensors"
    if pretrained := _cached(path):
        return pretrained
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            return _cached(path) or _convert(obtain(Path(scratch)), file_digest, path)


def _convert(original: Path, file_digest: str, path: Path) -> Pretrained:
    variant, tensors = read(original)
    digest = digest_of({name: hashlib.sha256(tensor.data).hexdigest() for name, tensor in tensors.items()})
    official = file_digest == SOURCES[FAMILIES[variant]].digest
    pretrained = Pretrained(path, digest, variant, "fc6.kernel" in tensors, official)
    header = {name: value for name, value in vars(pretrained).items() if name != "path"}
    write_tensors(path, tensors, header)
    return pretrained
