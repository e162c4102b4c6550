"""Where the default weights are published."""

from dataclasses import dataclass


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
