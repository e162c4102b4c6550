"""Audio files for tests, written as recorders and editors write them."""

import av
import numpy as np
import soundfile
import soxr

from ser_repro.corpora.demo import synthesize

SPEECH = synthesize("s2", "happiness", 1).astype(np.float32)


def at_rate(rate, samples=SPEECH):
    return samples if rate == 16000 else soxr.resample(samples, 16000, rate)


def write(path, samples=SPEECH, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def noise(path, seed=0, seconds=0.1, rate=16000):
    return write(path, np.random.default_rng(seed).uniform(-0.3, 0.3, int(np.ceil(seconds * rate))), rate)


def encode(path, container, codec, rate, channels=1, samples=SPEECH, **options):
    """Write 16 kHz `samples` through FFmpeg."""
    layout = "mono" if channels == 1 else "stereo"
    with av.open(str(path), "w", format=container, options=options) as file:
        track = file.add_stream(codec, rate=rate, layout=layout)
        track.codec_context.bit_rate = 64000 * channels
        frame = av.AudioFrame.from_ndarray(np.tile(at_rate(rate, samples), (channels, 1)), "fltp", layout)
        frame.rate, frame.pts = rate, 0
        file.mux(track.encode(frame) + track.encode(None))
    return path
