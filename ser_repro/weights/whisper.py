"""Whisper's encoder from Hugging Face's safetensors, converted once to a file of its own."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from ser_repro.errors import InputError
from ser_repro.storage import cache_dir, digest_of, file_digest
from ser_repro.tensor_files import description_of, write_tensors

# Each size with the commit of its repository on Hugging Face. The two that follow "main" have never been downloaded.
SIZES = {
    "tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "medium": "abdf7c39ab9d0397620ccaea8974cc764cd0953e",
    "large-v2": "main",
    "large-v3": "main",
    "large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
}


@dataclass(frozen=True)
class Encoder:
    """A converted file: the encoder's tensors under their original names, and "mel_filters" `(201, bands)`."""

    path: Path
    digest: str
    bands: int
    width: int
    heads: int
    layers: int


def _described(path: Path) -> Encoder | None:
    description = description_of(path)
    return Encoder(path, **description) if description and "bands" in description else None


def _downloaded(size: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()
    try:
        files = [
            hf_hub_download(f"openai/whisper-{size}", name, revision=SIZES[size])
            for name in ("config.json", "model.safetensors")
        ]
    except Exception as error:  # the hub, its HTTP client and the file system each have errors of their own
        raise InputError(
            f"Cannot download openai/whisper-{size} ({type(error).__name__}); "
            "pass a folder with its config.json and model.safetensors in place of the size."
        ) from error
    return Path(files[0]).parent


def _convert(folder: Path, path: Path) -> None:
    from librosa.filters import mel

    try:
        config = json.loads((folder / "config.json").read_bytes())
        shape = {
            "bands": config["num_mel_bins"],
            "width": config["d_model"],
            "heads": config["encoder_attention_heads"],
            "layers": config["encoder_layers"],
        }
        with safe_open(folder / "model.safetensors", "np") as file:
            names = [name for name in file.keys() if name.removeprefix("model.").startswith("encoder.")]  # noqa: SIM118
            tensors = {name.partition("encoder.")[2]: file.get_tensor(name) for name in names}
        tensors["embed_positions.weight"]
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(
            f"{folder} does not hold a Whisper model's config.json and model.safetensors: {error}"
        ) from error
    digest = digest_of(shape, {name: hashlib.sha256(tensor.data).hexdigest() for name, tensor in tensors.items()})
    tensors["mel_filters"] = mel(sr=16000, n_fft=400, n_mels=shape["bands"]).T
    write_tensors(path, tensors, shape | {"digest": digest})


def resolve_encoder(source: str | Path) -> Encoder:
    """The encoder of a size in `SIZES`, of a folder laid out as on Hugging Face, or of a file converted earlier."""
    folder = Path(source).expanduser()
    if source in SIZES:
        name = str(source)
    elif encoder := _described(folder):
        return encoder
    elif (folder / "model.safetensors").is_file():
        name = file_digest(folder / "model.safetensors")[:32]
    else:
        raise InputError(f"Whisper's weights must be one of {', '.join(SIZES)}, or a model's folder; got {source}.")
    path = cache_dir().resolve() / "weights" / f"whisper-{name}.safetensors"
    if not _described(path):
        _convert(_downloaded(name) if source in SIZES else folder, path)
    return resolve_encoder(path)
