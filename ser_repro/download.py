"""Checked downloads."""

from pathlib import Path

from ser_repro import progress
from ser_repro.errors import InputError

TIMEOUT_SECONDS = 20


def download(url: str, digest: str, folder: Path, *, otherwise: str) -> Path:
    """Fetch `url` into `folder` and check its digest, `algorithm:hex`. `otherwise` says what to do if that fails."""
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    name = url.rsplit("/", 1)[-1]
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**16)
    try:
        with progress.bar(f"Downloading {name}", None):
            return Path(pooch.retrieve(url, digest, name, folder, downloader=downloader))
    except requests.exceptions.ChunkedEncodingError:
        reason = "the download was cut off"
    except requests.HTTPError as error:
        reason = f"the server answered {getattr(error.response, 'status_code', 'an error')}"
    except requests.RequestException:
        reason = "the server cannot be reached"
    except ValueError:
        reason = "the file has the wrong digest"
    raise InputError(f"Cannot fetch {url}: {reason}. {otherwise}")
