"""A file's samples as they are stored, in blocks. The content picks the decoder, never the extension.

libsndfile is quick to start, and reads regular wav, AIFF, FLAC and Ogg files. FFmpeg reads all others: what phones and
browsers save, files that were joined, and MP3, whose length libsndfile only estimates.
"""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import soundfile

from ser_repro.audio.blocks import BLOCK_SAMPLES, CUT_OFF, DAMAGED, MAX_SECONDS, AudioError, Block
from ser_repro.audio.containers import Container, lacks_bytes

SNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"fLaC", b"OggS", b"NIST", b".snd", b"caff")
# In these containers neither decoder can read past the samples that the header counts.
FIXED_LENGTH_MAGIC = (b"RIFX", b"RF64", b"FORM", b".snd", b"caff")
# libsndfile logs "data : 17640 (should be 944)" when a header promises more bytes than the file has.
PROMISED_BYTES = re.compile(r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)


def decode(path: str | Path) -> Iterator[Block]:
    """Yield the file's blocks, all of one rate and channel count."""
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise AudioError(path, "is not a file")
        with Path(path).open("rb", buffering=0) as file:
            yield from _blocks(Container(file, 0, status.st_size), path)
    except FileNotFoundError:
        raise AudioError(path, "does not exist") from None
    except UnicodeEncodeError:
        raise AudioError(path, "has a name that this locale cannot spell; set LANG=C.UTF-8") from None
    except OSError as error:
        raise AudioError(path, f"cannot be read ({error.strerror or error})") from None


def _blocks(whole: Container, path: str | Path) -> Iterator[Block]:
    if not whole.head:
        raise AudioError(path, "is empty (0 bytes)")
    if whole.head.startswith(b"version https://git-lfs"):
        raise AudioError(path, "is a Git LFS pointer, not audio; run `git lfs pull` in its repository")
    parts = whole.parts()
    if any(part.is_cut_off() for part in parts):
        raise AudioError(path, CUT_OFF)
    sound = _open_sndfile(whole) if len(parts) == 1 and _is_regular(whole, path) else None
    if sound is None:
        yield from _ffmpeg_blocks(parts, path)
    elif sound.format == "FLAC":
        yield from _flac_blocks(sound, whole, path)
    else:
        yield from _sndfile_blocks(sound, path)
        if whole.head.startswith(FIXED_LENGTH_MAGIC) and whole.has_samples_from(whole.file.tell()):
            raise AudioError(path, "holds more audio than its header counts; save it again with an audio editor")


def _ffmpeg_blocks(parts: list[Container], path: str | Path) -> Iterator[Block]:
    from ser_repro.audio import ffmpeg

    return ffmpeg.blocks(parts, path)


def _flac_blocks(sound: soundfile.SoundFile, container: Container, path: str | Path) -> Iterator[Block]:
    """Both decoders give the same samples, so FFmpeg can go on where libsndfile stops before the end of the file."""
    done = 0
    with suppress(AudioError):
        for block in _sndfile_blocks(sound, path):
            done += len(block.frames)
            yield block
        if container.file.tell() >= container.size:
            return
    for block in _ffmpeg_blocks([container], path):
        if done < len(block.frames):
            yield block._replace(frames=block.frames[done:])
        done = max(0, done - len(block.frames))


def _is_regular(container: Container, path: str | Path) -> bool:
    """Whether libsndfile would read all of the audio."""
    if not container.head.startswith(b"OggS"):
        return container.head.startswith(SNDFILE_MAGIC) and not container.has_uncounted_samples()
    # Nothing but a trial shows where an Ogg stream makes it stop. FFmpeg could read them all, but its samples differ
    # in their last bits, and with them would change each clip's digest, its random fold and its jobs' keys.
    sound = _open_sndfile(container)
    if sound is None or sound.frames > MAX_SECONDS * sound.samplerate:
        return False
    try:
        return sum(len(block.frames) for block in _sndfile_blocks(sound, path)) > 0
    except AudioError:
        return False


class _ForwardOnly(soundfile.SoundFile):
    """soundfile seeks after each read, which fails in a FLAC file that does not state its length."""

    def seekable(self) -> bool:
        return False


def _open_sndfile(container: Container) -> soundfile.SoundFile | None:
    """None leaves the file to FFmpeg: a rare codec in a common container, or a header that was never filled in."""
    container.file.seek(0)
    try:
        # libsndfile closes the descriptor when it fails, whatever it is told, so it gets its own.
        sound = _ForwardOnly(os.dup(container.file.fileno()))
    except soundfile.LibsndfileError:
        return None
    if sound.frames and not sound.subtype.startswith("MPEG"):
        return sound
    sound.close()
    return None


def _sndfile_blocks(sound: soundfile.SoundFile, path: str | Path) -> Iterator[Block]:
    with sound:
        for promised, present in PROMISED_BYTES.findall(sound.extra_info):
            if lacks_bytes(int(promised), int(present)):
                raise AudioError(path, CUT_OFF)
        stated = sound.frames if sound.frames < 2**62 else 0
        size = BLOCK_SAMPLES // sound.channels
        count = 0
        try:
            while len(frames := sound.read(min(size, sound.frames - count), dtype="float32", always_2d=True)):
                count += len(frames)
                yield Block(frames, sound.samplerate, stated / sound.samplerate)
        except soundfile.LibsndfileError:
            raise AudioError(path, DAMAGED) from None
        if count < stated:
            raise AudioError(path, CUT_OFF)
