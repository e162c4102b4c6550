"""A checked download of a zipped corpus into the cache. Its folder appears whole or not at all."""

import shutil
import zipfile
from pathlib import Path

from ser_repro.download import download
from ser_repro.storage import cache_dir, writing


def fetch_archive(name: str, url: str, sha256: str) -> Path:
    """The unpacked archive's folder. Of several processes that share the cache, one downloads and the others wait."""
    folder = cache_dir() / "corpora" / name
    if folder.is_dir():
        return folder
    from filelock import FileLock

    work = folder.with_name(f".{name}.partial")
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{name}.lock")):
            if folder.is_dir():
                return folder
            shutil.rmtree(work, ignore_errors=True)  # left by a process that was killed
            work.mkdir()
            try:
                advice = "Try again, or unpack a copy and give its folder."
                with zipfile.ZipFile(download(url, f"sha256:{sha256}", work, otherwise=advice)) as archive:
                    archive.extractall(work / "files")
                (work / "files").rename(folder)
            finally:
                shutil.rmtree(work, ignore_errors=True)
    return folder
