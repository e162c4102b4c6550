"""Audio files for tests, written as recorders and editors write them."""

import struct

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


def encode_with_gap(path, container, codec, samples, gap_seconds):
    """A recording whose clock jumps in the middle, as after a pause or a lost connection."""
    with av.open(str(path), "w", format=container) as file:
        track = file.add_stream(codec, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(at_rate(48000, samples)[None], "fltp", "mono")
        frame.rate, frame.pts = 48000, 0
        packets = track.encode(frame) + track.encode(None)
        for packet in packets[len(packets) // 2 :]:
            packet.dts = packet.pts = packet.pts + int(gap_seconds / packet.time_base)
        file.mux(packets)
    return path


def encode_tracks(path, container, codec, tracks, default):
    with av.open(str(path), "w", format=container) as file:
        streams = [file.add_stream(codec, rate=48000, layout="mono") for _ in tracks]
        streams[default].disposition = av.stream.Disposition.default
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(at_rate(48000, samples)[None], "fltp", "mono")
            frame.rate, frame.pts = 48000, 0
            file.mux(stream.encode(frame) + stream.encode(None))
    return path


def ogg_pages(data):
    return [bytearray(b"OggS\0" + page) for page in data.split(b"OggS\0")[1:]]


def signed(page):
    """An edited Ogg page with its checksum made right."""
    page[22:26] = bytes(4)
    remainder = 0
    for bit in np.unpackbits(np.frombuffer(page, np.uint8)).tolist():
        remainder = (remainder << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 if remainder >> 31 != bit else 0)
    page[22:26] = struct.pack("<I", remainder)
    return page
