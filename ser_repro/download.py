"""Checked downloads."""

from pathlib import Path

from ser_repro import __version__, progress
from ser_repro.errors import InputError

USER_AGENT = f"ser_repro/{__version__}"  # Zenodo has refused the one that `requests` sends.
TIMEOUT_SECONDS = 20
BUSY_STATUSES = (429, *range(500, 600))
BUSY_RETRIES = 5
BACKOFF_SECONDS = 1  # doubled with each retry, unless the server says how long to wait
CUT_RETRIES = 2


class _NotServedError(Exception):
    """The server will not send the file. pooch does not try again after this, as it would after an InputError."""


def download(url: str, digest: str, folder: Path, *, otherwise: str) -> Path:
    """Fetch `url` into `folder` and check its digest, `algorithm:hex`. `otherwise` says what to do if that fails."""
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    name = url.rsplit("/", 1)[-1]
    source = pooch.create(folder, "", registry={name: digest}, urls={name: url}, retry_if_failed=CUT_RETRIES)
    try:
        with progress.bar(f"Downloading {name}", None):
            return Path(source.fetch(name, downloader=_get))
    except _NotServedError as error:
        reason = str(error)
    except requests.RequestException:
        reason = "the download was cut off"
    except ValueError:
        reason = "the file has the wrong digest"
    raise InputError(f"Cannot fetch {url}: {reason}. {otherwise}")


def _get(url: str, path: str, source: object) -> None:
    """A downloader for pooch that waits for a busy server, as pooch's own cannot."""
    import requests
    from requests.adapters import HTTPAdapter, Retry

    retry = Retry(
        BUSY_RETRIES, connect=1, status_forcelist=BUSY_STATUSES, backoff_factor=BACKOFF_SECONDS, raise_on_status=False
    )
    with requests.Session() as session:
        for scheme in ("https://", "http://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            response = session.get(url, headers={"User-Agent": USER_AGENT}, timeout=TIMEOUT_SECONDS, stream=True)
        except requests.RequestException:
            raise _NotServedError("the server cannot be reached") from None
        if not response.ok:
            raise _NotServedError(f"the server answered {response.status_code}")
        with Path(path).open("wb") as file:
            file.writelines(response.iter_content(2**16))
