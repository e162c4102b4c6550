"""A file's samples as they are stored, in blocks. The content picks the decoder, never the extension.

libsndfile reads wav, AIFF, FLAC and Ogg. FFmpeg (the `av` wheel) reads what phones and browsers save, and MP3, whose
length libsndfile only estimates. Both read most cut-off files without complaint, so that is checked here.
"""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import soundfile

from ser_repro.errors import InputError

BLOCK_SAMPLES = 2**18
SNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"fLaC", b"OggS", b"NIST", b".snd", b"caff")
# Containers only: FFmpeg also knows playlists, which would make it open other files and addresses.
FFMPEG_FORMATS = "mov,matroska,aac,amr,mp3,ogg,wav,flac,caf,asf,flv,avi"
# libsndfile logs "data : 17640 (should be 944)" when a header promises more bytes than the file has.
PROMISED_BYTES = re.compile(r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
# A recorder that writes to a pipe cannot go back to its header, and leaves a size near 2 or 4 GiB there.
PLACEHOLDER_BYTES = (range(0x7F000000, 0x7F000100), range(0x7FFF0000, 0x80000100), range(0xFFFF0000, 2**32))
CUT_OFF = "is cut off: it ends before its audio does"


class AudioError(InputError):
    """Audio that cannot be used. The message is `<file>: <cause>`."""

    def __init__(self, source: str | Path, cause: str) -> None:
        super().__init__(source, cause)
        self.source, self.cause = source, cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class Block(NamedTuple):
    """Consecutive frames of one recording."""

    frames: np.ndarray  # float32, (frames, channels), full scale at 1
    rate: int
    stated_seconds: float = 0.0  # of the whole recording, where its header can be trusted


def decode(path: str | Path) -> Iterator[Block]:
    """Yield the file's blocks, all of one rate and channel count."""
    try:
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise AudioError(path, "is not a file")
        # Opened by number, so that neither decoder sees an extension.
        with os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb", buffering=0) as file:
            head = file.read(32)
            file.seek(0)
            if not head:
                raise AudioError(path, "is empty (0 bytes)")
            if head.startswith(b"version https://git-lfs"):
                raise AudioError(path, "is a Git LFS pointer, not audio; run `git lfs pull` in its repository")
            sound = _open_sndfile(file) if head.startswith(SNDFILE_MAGIC) else None
            if sound is not None:
                with sound:
                    yield from _sndfile_blocks(sound, path)
            else:
                file.seek(0)
                yield from _ffmpeg_blocks(file, path, head)
    except FileNotFoundError:
        raise AudioError(path, "does not exist") from None
    except UnicodeEncodeError:
        raise AudioError(path, "has a name that this locale cannot spell; set LANG=C.UTF-8") from None
    except OSError as error:
        raise AudioError(path, f"cannot be read ({error.strerror or error})") from None


class _ForwardOnly(soundfile.SoundFile):
    """soundfile seeks after each read, which fails in a FLAC file that does not state its length."""

    def seekable(self) -> bool:
        return False


def _open_sndfile(file: BinaryIO) -> soundfile.SoundFile | None:
    """None leaves the file to FFmpeg: a rare codec in a common container, or a header that was never filled in."""
    try:
        # libsndfile closes the descriptor when it fails, whatever it is told, so it gets its own.
        sound = _ForwardOnly(os.dup(file.fileno()))
    except soundfile.LibsndfileError:
        return None
    if sound.frames and not sound.subtype.startswith("MPEG"):
        return sound
    sound.close()
    return None


def _sndfile_blocks(sound: soundfile.SoundFile, path: str | Path) -> Iterator[Block]:
    for promised, present in PROMISED_BYTES.findall(sound.extra_info):
        # Writers often miscount by a header's length; a few missing bytes are no loss.
        if int(promised) > int(present) + 64 and not any(int(promised) in sizes for sizes in PLACEHOLDER_BYTES):
            raise AudioError(path, CUT_OFF)
    stated = sound.frames if sound.frames < 2**62 else 0
    if sound.format == "OGG" and (not stated or "lacks an end-of-stream bit" in sound.extra_info):
        raise AudioError(path, CUT_OFF)
    size, count = min(BLOCK_SAMPLES // sound.channels, sound.frames), 0
    try:
        while len(frames := sound.read(size, dtype="float32", always_2d=True)):
            count += len(frames)
            yield Block(frames, sound.samplerate, stated / sound.samplerate)
    except soundfile.LibsndfileError:
        raise AudioError(path, "is cut off or damaged") from None
    if count < stated:
        raise AudioError(path, CUT_OFF)


def _ffmpeg_blocks(file: BinaryIO, path: str | Path, head: bytes) -> Iterator[Block]:
    import av

    try:
        container = av.open(file, options={"format_whitelist": FFMPEG_FORMATS})
    except (av.FFmpegError, OSError):
        known = head.startswith((*SNDFILE_MAGIC, b"ID3", b"\x1aE\xdf\xa3")) or head[4:8] == b"ftyp"
        raise AudioError(path, "is cut off or damaged" if known else "is not audio in a known format") from None
    with container:
        if not container.streams.audio:
            raise AudioError(path, "has no audio track")
        track = container.streams.audio[0]
        codec = track.codec_context
        # FFmpeg misreads big-endian and oddly sized PCM, which libsndfile has refused if it comes this far.
        if codec is None or head.startswith(b"RIFX") or codec.name.startswith("pcm_s64"):
            raise AudioError(path, "has an unsupported sample format; save it as 16-bit wav or FLAC")
        stated, seconds = _stated_seconds(container, track), 0.0
        try:
            for frame in _gathered(container.decode(track)):
                seconds += frame.samples / frame.rate
                yield Block(frame.to_ndarray().reshape(frame.samples, -1), frame.rate, stated)
        except (av.FFmpegError, ValueError):
            raise AudioError(path, "is cut off or damaged") from None
        if seconds < stated - 0.25:  # Stated lengths may include the encoder's padding.
            raise AudioError(path, CUT_OFF)


def _gathered(frames: Iterator[Any]) -> Iterator[Any]:
    """FFmpeg's small frames as large interleaved float ones, at the first frame's rate and channels throughout."""
    import av

    converter: Any = None
    first = current = None
    for frame in frames:
        first = first or frame
        if (shape := (frame.format.name, frame.layout.name, frame.rate)) != current:
            if converter:
                yield from converter.resample(None)
            size = BLOCK_SAMPLES // first.layout.nb_channels
            converter, current = av.AudioResampler("flt", first.layout, first.rate, frame_size=size), shape
        frame.pts = None
        yield from converter.resample(frame)
    if converter:
        yield from converter.resample(None)


def _stated_seconds(container: Any, track: Any) -> float:
    """The length in the header, or 0 where FFmpeg would only guess it from the bit rate."""
    kind = container.format.name.split(",")[0]
    # An MP3 starts later than 0 exactly when it has the encoder's header, which also counts the frames.
    if track.duration and (kind in ("mov", "flac") or (kind == "mp3" and track.start_time)):
        return float(track.duration * track.time_base)
    if kind == "matroska" and container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / 1e6
    return 0.0
