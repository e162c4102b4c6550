"""Seconds to embed a corpus with `whisper-small`, loading apart: `python benchmarks/whisper_encoder.py DATA [EVERY]`.

The peer is CTranslate2 in int8, the engine of faster-whisper. Each side runs one clip on each core, from the samples.
Every EVERY-th clip is timed, and the time is scaled to the corpus by duration, or by count where clips are padded.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from ctranslate2.specs import WhisperSpec
from ctranslate2.specs.model_spec import visit_spec
from safetensors.numpy import load_file
from threadpoolctl import threadpool_limits

from ser_repro import load_corpus, parallel
from ser_repro.features.whisper import LONGEST_SAMPLES, whisper_log_mel
from ser_repro.methods import Whisper
from ser_repro.weights.whisper import resolve_encoder

PADDED_CLIPS = 6  # every padded clip costs the same
Embed = Callable[[np.ndarray], object]


def peer() -> Embed:
    """CTranslate2's encoder. Its own converter needs PyTorch, so the weights are set here, with an empty decoder."""
    encoder = resolve_encoder("small")
    tensors = load_file(encoder.path)
    spec = WhisperSpec(encoder.layers, encoder.heads, 1, encoder.heads)

    def dense(layer: object, *names: str) -> None:
        layer.weight = np.concatenate([tensors[f"{name}.weight"] for name in names])
        layer.bias = np.concatenate([tensors.get(f"{name}.bias", np.zeros(encoder.width, "f4")) for name in names])

    def norm(layer: object, name: str) -> None:
        layer.gamma, layer.beta = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def fill(layer: object, path: str, value: object) -> None:
        if value is None:
            setattr(layer, path.rpartition("/")[2], np.ones((encoder.width, encoder.width), "f4"))

    dense(spec.encoder.conv1, "conv1")
    dense(spec.encoder.conv2, "conv2")
    norm(spec.encoder.layer_norm, "layer_norm")
    spec.encoder.position_encodings.encodings = tensors["embed_positions.weight"]
    for index, block in enumerate(spec.encoder.layer):
        name = f"layers.{index}"
        norm(block.self_attention.layer_norm, f"{name}.self_attn_layer_norm")
        dense(block.self_attention.linear[0], *(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        dense(block.self_attention.linear[1], f"{name}.self_attn.out_proj")
        norm(block.ffn.layer_norm, f"{name}.final_layer_norm")
        dense(block.ffn.linear_0, f"{name}.fc1")
        dense(block.ffn.linear_1, f"{name}.fc2")
    visit_spec(spec.decoder, fill)
    spec.register_vocabulary([str(token) for token in range(encoder.width)])
    spec.validate()
    spec.optimize("int8")
    with tempfile.TemporaryDirectory() as folder:
        spec.save(folder)
        model = ctranslate2.models.Whisper(folder, compute_type="int8", inter_threads=parallel.cores(), intra_threads=1)
    filters = tensors["mel_filters"]

    def embed(samples: np.ndarray) -> np.ndarray:
        log_mel = np.ascontiguousarray(whisper_log_mel(samples, filters).T[None])
        return np.asarray(model.encode(ctranslate2.StorageView.from_array(log_mel))).mean(1)[0]

    return embed


def report(name: str, embed: Embed, waves: Sequence[np.ndarray], scale: float) -> None:
    embed(waves[0][:16000])
    started, cpu = time.perf_counter(), time.process_time()
    list(parallel.in_threads(embed, waves))
    print(f"| {name} | {(time.perf_counter() - started) * scale:.1f} | {(time.process_time() - cpu) * scale:.1f} |")


def main(data: str | Path, every: int) -> None:
    clips = load_corpus(data).clips
    waves = [clip.samples() for clip in clips[::every]]
    scale = sum(clip.seconds for clip in clips) / sum(clip.seconds for clip in clips[::every])
    padded = [np.pad(wave, (0, LONGEST_SAMPLES - len(wave))) for wave in waves[:PADDED_CLIPS]]
    whole = Whisper(pooling="means", blocks="all", steps="all").front_ends()["vector"]
    theirs = peer()
    last_block = theirs(waves[0])
    agreement = np.corrcoef(last_block, whole(waves[0])[-len(last_block) :])[0, 1]
    print(f"The two sides' means of the last block correlate at {agreement:.3f}.\n")
    print(f"| Encoder, {len(clips)} clips | Seconds | CPU seconds |\n|---|--:|--:|")
    with threadpool_limits(1):
        report("CTranslate2, padded to 30 s", theirs, padded, len(clips) / len(padded))
        report("CTranslate2, true length", theirs, waves, scale)
        report("Ours, true length, all blocks and steps", whole, waves, scale)
        report("Ours, true length, default settings", Whisper().front_ends()["vector"], waves, scale)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 4)
