"""Decoding with FFmpeg, through the `av` wheel. It reads on past whatever is not audio."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import av

from ser_repro.audio.blocks import BLOCK_SAMPLES, CUT_OFF, DAMAGED, AudioError, Block
from ser_repro.audio.containers import STARTS, Container

# Containers only: FFmpeg also knows playlists, which would make it open other files and addresses.
FORMATS = "mov,matroska,aac,amr,mp3,ogg,wav,aiff,flac,caf,asf,flv,avi,mpeg,mpegts"
PADDING_SECONDS = 0.25  # A stated length may include this much that the encoder added.


def blocks(parts: Sequence[Container], path: str | Path) -> Iterator[Block]:
    """The default audio track of each part in turn, at the rate and channels of the first."""
    first = None
    for part in parts:
        with _opened(part, path) as media:
            track = _default_track(media, part, path)
            stated = _stated_seconds(media, track, part)
            try:
                for frame in _gathered(_frames(media, track, stated, path), like=first):
                    first = first or frame
                    yield Block(frame.to_ndarray().reshape(frame.samples, -1), frame.rate, stated)
            except AudioError:
                raise
            except (av.FFmpegError, ValueError):
                raise AudioError(path, DAMAGED) from None


def _opened(part: Container, path: str | Path) -> av.container.InputContainer:
    options = {"format_whitelist": FORMATS}
    if part.has_uncounted_samples():
        options["ignore_length"] = "1"
    try:
        return av.open(part, container_options=options)
    except (av.FFmpegError, OSError):
        known = part.head.startswith((b"RIFF", b"ID3")) or any(start.match(part.head) for start in STARTS)
        raise AudioError(path, DAMAGED if known else "is not audio in a known format") from None


def _default_track(media: av.container.InputContainer, part: Container, path: str | Path) -> av.AudioStream:
    if not media.streams.audio:
        raise AudioError(path, "has no audio track")
    track = max(media.streams.audio, key=lambda track: av.stream.Disposition.default in track.disposition)
    # FFmpeg misreads big-endian and oddly sized PCM, which libsndfile has refused if it comes this far.
    if track.codec_context is None or part.head.startswith(b"RIFX") or track.codec_context.name.startswith("pcm_s64"):
        raise AudioError(path, "has an unsupported sample format; save it as 16-bit wav or FLAC")
    return track


def _kind(media: av.container.InputContainer) -> str:
    """The container's name as in FORMATS."""
    return str(media.format.name.split(",")[0])


def _stated_seconds(media: av.container.InputContainer, track: av.AudioStream, part: Container) -> float:
    """The length in the header, or 0 where FFmpeg would only guess it from the bit rate."""
    kind = _kind(media)
    if kind in ("mov", "flac") and track.duration:
        return float(track.duration * track.time_base)
    # An MP3 starts later than 0 exactly when it has the encoder's header. FFmpeg drops its count if other bytes follow.
    if kind == "mp3" and track.start_time:
        rate = track.codec_context.rate
        frame_samples = 1152 if rate >= 32000 else 576
        return float(part.mp3_frames() * frame_samples / rate - track.start_time * track.time_base)
    if kind == "matroska" and media.duration and len(media.streams) == 1:
        return (media.duration - (media.start_time or 0)) / av.time_base
    return 0.0


def _frames(
    media: av.container.InputContainer, track: av.AudioStream, stated_seconds: float, path: str | Path
) -> Iterator[av.AudioFrame]:
    """The frames of all packets that are audio. The file is refused if they fall short of what its header states."""
    kind = _kind(media)
    start = end = track.start_time or 0
    decoded = skipped = skipped_ticks = 0
    seconds = 0.0
    for packet in media.demux(track):
        if packet.is_corrupt and kind == "mov":  # It is shorter than the index says.
            raise AudioError(path, CUT_OFF)
        if packet.pts is not None:
            end = max(end, packet.pts + (packet.duration or 0))
        try:
            frames = packet.decode()
        except av.FFmpegError:
            skipped += 1
            skipped_ticks += packet.duration or 0
            continue
        for frame in frames:
            decoded += 1
            seconds += frame.samples / frame.rate
            yield frame
    if kind in ("mov", "matroska"):  # Their length includes the gaps that a recorder leaves between packets.
        seconds = (end - start - skipped_ticks) * track.time_base
    if skipped > decoded or (stated_seconds and seconds < stated_seconds - PADDING_SECONDS):
        raise AudioError(path, DAMAGED if skipped else CUT_OFF)


def _gathered(frames: Iterator[av.AudioFrame], like: av.AudioFrame | None) -> Iterator[av.AudioFrame]:
    """FFmpeg's small frames as large interleaved float ones, at the rate and channels of `like` or of the first."""
    converter = current = None
    for frame in frames:
        like = like or frame
        shape = (frame.format.name, frame.layout.name, frame.rate)
        if converter is None or shape != current:
            if converter:
                yield from converter.resample(None)
            size = BLOCK_SAMPLES // like.layout.nb_channels
            converter = av.AudioResampler("flt", like.layout, like.rate, frame_size=size)
            current = shape
        frame.pts = None
        yield from converter.resample(frame)
    if converter:
        yield from converter.resample(None)
