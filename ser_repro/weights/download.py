"""The checked downloads of the default weights."""

from dataclasses import dataclass
from pathlib import Path

from ser_repro import progress
from ser_repro.errors import InputError

TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Source:
    """Where a file is published, and its digest as `algorithm:hex`."""

    url: str
    digest: str


SOURCES = {
    "alexnet": Source(
        "https://huggingface.co/onnxmodelzoo/bvlcalexnet-12/resolve/main/bvlcalexnet-12.onnx",
        "sha256:6b0da9510f27f234ee96a85dc3809dd210150fdefad87f6850f9788513216945",
    ),
    "vggish": Source(
        "https://storage.googleapis.com/audioset/vggish_model.ckpt",
        "sha512:4e320f1b148f7ae8e08a8df17b102582e57fd8a9688ec17ce8f6077f062ce8fc"
        "aea711933c1b80192f3c2a9f7a09b40d6616e04b0f22a68d217ff1ec8ef0376f",
    ),
}


def download(source: Source, folder: Path) -> Path:
    """Fetch `source` into `folder` and check its digest."""
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    name = source.url.rsplit("/", 1)[-1]
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**16)
    try:
        with progress.bar(f"Downloading {name}", None):
            return Path(pooch.retrieve(source.url, source.digest, name, folder, downloader=downloader))
    except requests.exceptions.ChunkedEncodingError:
        reason = "the download was cut off"
    except requests.HTTPError as error:
        reason = f"the server answered {getattr(error.response, 'status_code', 'an error')}"
    except requests.RequestException:
        reason = "the server cannot be reached"
    except ValueError:
        reason = "the file has the wrong digest"
    raise InputError(f"Cannot fetch {source.url}: {reason}. Pass a copy with --weights PATH, or --weights none")
