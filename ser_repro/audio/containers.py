"""Where the audio lies in a file's bytes. Decoders believe the first header, and recorders do not keep it true."""

import io
import re
import zlib
from functools import cached_property
from itertools import pairwise
from typing import BinaryIO, Literal

# What is found at the start of a container. Where it comes again, files were joined.
OGG_START = re.compile(rb"OggS\0\x02\0{8}")
STARTS = (
    re.compile(rb"RIFF....WAVE", re.DOTALL),
    re.compile(rb"FORM....AIF[FC]", re.DOTALL),
    re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    re.compile(rb"\0\0\0.ftyp[\w ]{4}", re.DOTALL),  # m4a, mp4 and 3gp
    re.compile(rb"\x1aE\xdf\xa3.{1,8}B\x86\x81\x01", re.DOTALL),  # Matroska and webm
    OGG_START,
)
# Where a header counts the bytes that follow it, for the containers whose cuts FFmpeg reads without complaint.
BYTE_COUNTS: dict[bytes, Literal["little", "big"]] = {
    rb"RIFF(.{4})AVI ": "little",
    rb"0&\xb2u.*?\xa1\xdc\xab\x8c.{36}(.{8})": "little",  # wma and wmv
    rb"caff.*?data\0(.{7})": "big",
    rb"\x1aE\xdf\xa3.{,64}\x18S\x80g\x01\0(.{6})": "big",  # Matroska and webm
}
HEAD_BYTES = 32
SEARCH_BYTES = 2**16  # read at a time; also the most that an Ogg page holds
CHUNK_NAME = re.compile(rb"\0?[\w ]{4}")  # Writers disagree on whether a zero pads the chunk before.
MP3_HEADER = re.compile(rb"(Xing|Info)\0\0\0[\x01\x03\x07\x0f]")  # with the flag that says that frames are counted
TAGS = (b"ID3\2", b"ID3\3", b"ID3\4", b"APETAGEX")
NEITHER_TEXT_NOR_PADDING = re.compile(rb"[\x80-\xfe]")
# A recorder that writes to a pipe cannot go back to its header, and leaves a size near 2 or 4 GiB there.
PLACEHOLDER_BYTES = (range(0x7F000000, 0x7F000100), range(0x7FFF0000, 0x80000100), range(0xFFFF0000, 2**32))


def lacks_bytes(promised: int, present: int) -> bool:
    """Writers often miscount by a header's length, so a few missing bytes are no loss."""
    return promised > present + 64 and not any(promised in sizes for sizes in PLACEHOLDER_BYTES)


class Container:
    """A stretch of a file that holds one recording. It reads as a file of its own."""

    def __init__(self, file: BinaryIO, start: int, size: int) -> None:
        self.file, self.start, self.size = file, start, size
        self.position = 0
        self.head = self.bytes_at(0, HEAD_BYTES)

    def bytes_at(self, position: int, count: int) -> bytes:
        if position >= self.size:
            return b""
        self.file.seek(self.start + position)
        return self.file.read(min(count, self.size - position))

    def read(self, count: int) -> bytes:
        data = self.bytes_at(self.position, count)
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size}[whence]
        self.position = max(0, origin + offset)
        return self.position

    def tell(self) -> int:
        return self.position

    def find(self, pattern: re.Pattern[bytes], start: int) -> int | None:
        """The first position from `start` on where `pattern` matches."""
        for position in range(start, self.size, SEARCH_BYTES):
            if match := pattern.search(self.bytes_at(position, SEARCH_BYTES + HEAD_BYTES)):
                return position + match.start()
        return None

    def _ogg_page_end(self, page: int) -> int:
        segments = int.from_bytes(self.bytes_at(page + 26, 1))
        return page + 27 + segments + sum(self.bytes_at(page + 27, segments))

    @cached_property
    def wav_samples(self) -> range | None:
        """The bytes of samples that a wav header counts. None in any other container."""
        position = 12
        while self.head.startswith(b"RIFF") and CHUNK_NAME.match(header := self.bytes_at(position, 8)):
            size = int.from_bytes(header[4:], "little")
            if header.startswith(b"data"):
                return range(position + 8, position + 8 + size)
            position += 8 + size + size % 2
        return None

    def mp3_frames(self) -> int:
        """How many frames the encoder's header counts, or 0."""
        header = self.find(MP3_HEADER, 0)
        return 0 if header is None else int.from_bytes(self.bytes_at(header + 8, 4), "big")

    def parts(self) -> list["Container"]:
        """One container for each of the recordings that were written one after another. Mostly there is just one."""
        pattern = next((pattern for pattern in STARTS if pattern.match(self.head)), None)
        if pattern is None:
            return [self]
        starts, position = [0], self._search_from(0)
        while (start := self.find(pattern, position)) is not None:
            starts.append(start)
            position = self._search_from(start)
        if len(starts) == 1:
            return [self]
        return [Container(self.file, start, stop - start) for start, stop in pairwise([*starts, self.size])]

    def _search_from(self, start: int) -> int:
        """Where to look for the recording that follows the one at `start`."""
        if start == 0 and self.wav_samples:
            return max(HEAD_BYTES, self.wav_samples.stop - HEAD_BYTES)  # An ordinary wav file is not read twice.
        position = start
        while OGG_START.match(self.bytes_at(position, HEAD_BYTES)):  # Each track of one recording has such a page.
            position = self._ogg_page_end(position)
        return max(position, start + 1)

    def is_cut_off(self) -> bool:
        """Whether a header, or the last page of an Ogg stream, promises bytes that are not there."""
        if self.wav_samples is not None:
            return lacks_bytes(len(self.wav_samples), self.size - self.wav_samples.start)
        if OGG_START.match(self.head):
            tail = max(0, self.size - SEARCH_BYTES)
            last_page = self.bytes_at(tail, SEARCH_BYTES).rfind(b"OggS\0")
            return last_page >= 0 and self._ogg_page_end(tail + last_page) > self.size
        header = self.bytes_at(0, SEARCH_BYTES)
        for pattern, byte_order in BYTE_COUNTS.items():
            if count := re.match(pattern, header, re.DOTALL):
                return lacks_bytes(int.from_bytes(count[1], byte_order), self.size)
        return False

    def has_uncounted_samples(self) -> bool:
        """Whether samples follow those that a wav header counts."""
        return self.wav_samples is not None and self.has_samples_from(self.wav_samples.stop)

    def has_samples_from(self, position: int) -> bool:
        """Whether uncompressed sound stands from `position` on, and not a chunk, a tag, text or padding."""
        following = self.bytes_at(position, HEAD_BYTES)
        if following.startswith(TAGS):
            return False
        if name := CHUNK_NAME.match(following):
            size = following[name.end() : name.end() + 4]
            if min(int.from_bytes(size, "little"), int.from_bytes(size, "big")) <= self.size - position:
                return False
        if (sound := self.find(NEITHER_TEXT_NOR_PADDING, position)) is None:
            return False
        # Sound can be compressed. Random bytes and pictures cannot, and neither can a few stray ones.
        sample = self.bytes_at(sound, SEARCH_BYTES)
        return len(sample) > 256 and len(zlib.compress(sample)) < len(sample)
