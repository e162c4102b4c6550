"""What the release was given, made again for the tests. Only documented names are imported."""

import json
import os
import zlib
from contextlib import suppress
from unittest import mock

import numpy as np
import soundfile
from safetensors.numpy import save_file

import ser_repro
from ser_repro import methods
from ser_repro.runs import Arm, Experiment


def seeded(name, shape, low=-1.0, high=1.0):
    """Float32 values that depend on `name` alone. They repeat after a prime count, so that millions come quickly."""
    values = np.random.RandomState(zlib.crc32(name.encode())).uniform(low, high, 10007)
    return np.resize(values.astype(np.float32), shape)


def batch_for(model):
    """Two clips for a Keras model, of different lengths where it takes lengths."""
    batch = {x.name: seeded(x.name, (2, *(size or 12 for size in x.shape[1:]))) for x in model.inputs}
    if "length" in batch:
        batch["length"] = np.array([5, 11], "int32")
    return batch


def probabilities_of(folder):
    """What a saved or exported model answers for two clips of the demo corpus."""
    clips = ser_repro.load_corpus("demo").clips
    answers = ser_repro.load(folder).predict([clips[3].path, clips[-3].path])
    assert [answer.error for answer in answers] == [None, None]
    return [answer.probabilities for answer in answers]


def write_whisper(folder):
    """A Whisper encoder of two layers and four channels, laid out as on Hugging Face."""
    shapes = {"conv1": (4, 80, 3), "conv2": (4, 4, 3), "layer_norm": (4,)}
    for block in ("layers.0", "layers.1"):
        shapes |= {f"{block}.self_attn.{part}_proj": (4, 4) for part in ("q", "k", "v", "out")}
        shapes |= {f"{block}.{part}_layer_norm": (4,) for part in ("self_attn", "final")}
        shapes |= {f"{block}.fc1": (16, 4), f"{block}.fc2": (4, 16)}
    tensors = {"embed_positions.weight": np.resize(seeded("positions", (7, 4)), (1500, 4))}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = seeded(name, shape) / (8 if name == "conv1" else 1)
        if not name.endswith("k_proj"):
            tensors[f"{name}.bias"] = seeded(f"{name}.bias", shape[:1])
    config = {"num_mel_bins": 80, "d_model": 4, "encoder_attention_heads": 2, "encoder_layers": 2}
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    save_file({f"model.encoder.{name}": tensor for name, tensor in tensors.items()}, folder / "model.safetensors")
    return folder


def write_corpus(folder):
    """Noise of nine speakers and two labels. Its samples are whole numbers, so its digests are the same everywhere."""
    random = np.random.RandomState(0)
    rows = ["file,label,speaker,session"]
    folder.mkdir()
    for index in range(36):
        noise = random.randint(-9000, 9000, 4000 + 100 * index, dtype=np.int16)
        soundfile.write(folder / f"{index}.wav", noise, 16000)
        rows.append(f"{index}.wav,{('anger', 'sadness')[index % 2]},s{index // 4},{'abc'[index // 12]}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder / "manifest.csv"


def plan_of(arms, folder):
    """The text of the plan of `{name: {"class": …, "split": …, "settings": …}}`. Nothing is trained."""
    encoder = str(write_whisper(folder / "whisper"))
    corpus = ser_repro.load_corpus(write_corpus(folder / "corpus"))
    for path in (folder / "corpus").glob("*.wav"):
        path.unlink()  # so that every job fails at once

    def arm(name, given):
        settings = {key: encoder if value == "ENCODER" else value for key, value in given["settings"].items()}
        return Arm(name, getattr(methods, given["class"])(**settings), split=given["split"])

    experiment = Experiment(name="keys", title="Keys", arms=[arm(*item) for item in arms.items()], split="speaker")
    with mock.patch.dict(os.environ, SER_REPRO_CACHE=str(folder / "cache")), suppress(ser_repro.InputError):
        ser_repro.run(experiment, corpus, folds=[1], out=folder / "run")
    return (folder / "run" / "plan.json").read_text()
