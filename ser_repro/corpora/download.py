"""A checked download of a zipped corpus into the cache. Its folder appears whole or not at all."""

import shutil
import zipfile
from pathlib import Path

from ser_repro import progress
from ser_repro.errors import InputError
from ser_repro.storage import WriteError, cache_dir, file_digest

TIMEOUT_SECONDS = 30


def fetch_archive(name: str, url: str, sha256: str) -> Path:
    """The unpacked archive's folder. Of several processes that share the cache, one downloads and the others wait."""
    folder = cache_dir() / "corpora" / name
    if folder.is_dir():
        return folder
    from filelock import FileLock

    work = folder.with_name(f".{name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{name}.lock")):
            if folder.is_dir():
                return folder
            shutil.rmtree(work, ignore_errors=True)  # left by a process that was killed
            work.mkdir()
            try:
                _download(name, url, sha256, work / "archive.zip")
                with zipfile.ZipFile(work / "archive.zip") as archive:
                    archive.extractall(work / "files")
                (work / "files").rename(folder)
            finally:
                shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise WriteError(
            f"Cannot write {folder}: {error.strerror or error} (SER_REPRO_CACHE moves the cache)"
        ) from None
    return folder


def _download(name: str, url: str, sha256: str, target: Path) -> None:
    import pooch
    import requests

    try:
        with progress.bar(f"Downloading {name}", None):
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**16)(url, str(target), None)
    except requests.HTTPError as error:
        cause = f"the server answered {error.response.status_code if error.response is not None else 'an error'}"
    except requests.exceptions.ChunkedEncodingError:
        cause = "the download was cut off"
    except requests.RequestException:
        cause = "no connection"
    else:
        if file_digest(target) == sha256:
            return
        cause = "the file's SHA-256 is not the expected one"
    raise InputError(f"Cannot download {name} from {url}: {cause}. Try again, or unpack a copy and give its folder.")
