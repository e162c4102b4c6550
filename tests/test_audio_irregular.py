"""Files as phones, call recorders and streaming services write them give the clean file's audio."""

import struct

import numpy as np
import pytest
import soundfile
from audio_files import SPEECH, encode, encode_tracks, encode_with_gap, ogg_pages, signed, write

from ser_repro import audio

LONG = np.tile(SPEECH, 4)
NOISE = np.random.default_rng(0).bytes(20_000)
ID3 = b"ID3\3\0\0\0\0\x20\0" + b"TIT2\0\0\0\3\0\0\0\xe9a".ljust(4096, b"\0")
NOT_AUDIO = {
    "noise": NOISE,
    "zeros": bytes(5000),
    "erased": b"\xff" * 5000,
    "text": b"--boundary\r\nContent-Type: text/plain\r\n" * 100,
    "ID3v1": b"TAG" + "Ärger".encode("latin-1").ljust(125, b"\0"),
    "ID3v2": ID3,
}
ENCODED = {
    "mp3": ("mp3", "libmp3lame", 16000),
    "aac": ("adts", "aac", 16000),
    "m4a": ("ipod", "aac", 16000),
    "webm": ("webm", "libopus", 48000),
    "opus": ("ogg", "libopus", 48000),
}


@pytest.fixture
def heard(tmp_path):
    def load(data):
        (tmp_path / "heard").write_bytes(data)
        return audio.load(tmp_path / "heard")

    return load


@pytest.fixture
def saved(tmp_path):
    def save(kind, samples=LONG):
        path = tmp_path / f"clean.{kind}"
        return (encode(path, *ENCODED[kind], samples=samples) if kind in ENCODED else write(path, samples)).read_bytes()

    return save


def assert_same_sound(found, clean, spare_seconds=0.05):
    """Of one length, and alike in loudness in every quarter of a second."""
    assert len(found) == pytest.approx(len(clean), abs=spare_seconds * audio.RATE)
    steps = min(len(found), len(clean)) // 4000
    levels = [samples[: steps * 4000].reshape(steps, -1).std(axis=1) for samples in (found, clean)]
    np.testing.assert_allclose(*levels, atol=0.5 * spare_seconds)


@pytest.mark.parametrize("kind", ["opus", "ogg"])
@pytest.mark.parametrize("flags", [{-1: 0}, {-2: 4}, {3: 4}, {3: 4, -1: 0}], ids=str)
def test_an_ogg_stream_is_read_whole_wherever_its_end_flags_are(heard, saved, kind, flags):
    clean = saved(kind)
    pages = ogg_pages(clean)
    for index, flag in flags.items():
        pages[index][5] = pages[index][5] & ~4 | flag
    assert_same_sound(heard(b"".join(map(signed, pages))), heard(clean))


@pytest.mark.parametrize("subtype", ["OPUS", "VORBIS"])
def test_a_regular_ogg_file_keeps_the_samples_that_its_digest_stands_for(tmp_path, subtype):
    path = write(tmp_path / "a.ogg", LONG, subtype=subtype)
    assert np.array_equal(audio.load(path), soundfile.read(path, dtype="float32")[0])


@pytest.mark.parametrize("junk", NOT_AUDIO)
@pytest.mark.parametrize("kind", ["wav", "flac", "aiff", "ogg", *ENCODED])
def test_bytes_after_the_audio_are_left_out(heard, saved, kind, junk):
    clean = saved(kind, SPEECH)
    assert_same_sound(heard(clean + NOT_AUDIO[junk]), heard(clean))


@pytest.mark.parametrize("junk", ["noise", "zeros", "ID3v2"])
@pytest.mark.parametrize(
    ("kind", "mark"),
    [("mp3", b"\xff\xf3"), ("aac", b"\xff\xf1"), ("opus", b"OggS"), ("ogg", b"OggS"), ("flac", b"\xff\xf8\xc5")],
)
def test_bytes_within_a_stream_are_left_out(heard, saved, kind, mark, junk):
    clean = saved(kind)
    middle = clean.index(mark, len(clean) // 2)
    assert_same_sound(heard(clean[:middle] + NOT_AUDIO[junk] + clean[middle:]), heard(clean), 0.15)


@pytest.mark.parametrize(("container", "codec"), [("webm", "libopus"), ("ogg", "libopus"), ("ipod", "aac")])
def test_a_gap_in_the_timestamps_is_no_cut(tmp_path, container, codec):
    found, clean = (audio.load(encode_with_gap(tmp_path / f"{gap}", container, codec, LONG, gap)) for gap in (3, 0))
    assert_same_sound(found, clean)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("asf", "wmav2", {}),
        ("avi", "libmp3lame", {}),
        ("caf", "pcm_s16le", {}),
        ("ogg", "flac", {}),
        ("ipod", "aac", {"movflags": "empty_moov", "frag_duration": "1000000"}),
    ],
)
def test_a_cut_that_ffmpeg_passes_over_is_refused(heard, tmp_path, container, codec, options):
    clean = encode(tmp_path / "a", container, codec, 44100, samples=LONG, **options).read_bytes()
    assert len(heard(clean)) == pytest.approx(len(LONG), abs=0.1 * audio.RATE)
    with pytest.raises(audio.AudioError, match="cut off"):
        heard(clean[: len(clean) * 3 // 5])


def test_a_cut_in_a_file_of_several_tracks_is_refused(heard, tmp_path):
    clean = encode_tracks(tmp_path / "a", "matroska", "libopus", [LONG, LONG], 0).read_bytes()
    with pytest.raises(audio.AudioError, match="cut off"):
        heard(clean[: len(clean) // 2])


@pytest.mark.parametrize("kind", ["mp3", "m4a", "flac"])
def test_audio_that_was_overwritten_is_missed(heard, saved, kind):
    data = bytearray(saved(kind))
    third = len(data) // 3
    data[third : 2 * third] = bytes(third)
    with pytest.raises(audio.AudioError, match="cut off"):
        heard(data)


@pytest.mark.parametrize("kind", ["wav", "flac", "aiff", "ogg", *ENCODED])
def test_files_that_were_joined_are_all_heard(heard, saved, kind):
    parts = [saved(kind, samples) for samples in (SPEECH, SPEECH[::-1] / 2, SPEECH[:8000])]
    spare = 0.4 if kind == "mp3" else 0.05  # Only the first part's padding is known.
    assert_same_sound(heard(b"".join(parts)), np.concatenate([heard(part) for part in parts]), spare)


@pytest.mark.parametrize("kind", ["wav", "opus", "m4a"])
def test_joined_files_whose_last_is_cut_off_are_refused(heard, saved, kind):
    clean = saved(kind)
    with pytest.raises(audio.AudioError, match="cut off"):
        heard(clean + clean[: len(clean) // 2])


def test_joined_files_of_different_rates_and_channels_keep_their_speed(heard, tmp_path):
    forms = [(48000, 2), (24000, 1)]
    parts = [encode(tmp_path / "a", "ogg", "libopus", *form).read_bytes() for form in forms]
    assert len(heard(b"".join(parts))) == pytest.approx(2 * len(SPEECH), abs=100)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "ULAW", "PCM_U8"])
@pytest.mark.parametrize("riff_size_too", [True, False])
def test_a_wav_header_that_counts_only_the_first_chunk_is_read_past(heard, tmp_path, subtype, riff_size_too):
    samples = np.r_[SPEECH[:1200], np.zeros(80000), SPEECH]
    clean = write(tmp_path / "a.wav", samples, subtype=subtype).read_bytes()
    data, size = bytearray(clean), clean.index(b"data") + 4
    data[size : size + 4] = struct.pack("<I", 4800)
    if riff_size_too:
        data[4:8] = struct.pack("<I", size + 4796)
    assert_same_sound(heard(data), heard(clean), 0.001)


@pytest.mark.parametrize("kind", ["aiff", "au", "rf64", "caf", "w64", "nist"])
def test_samples_that_another_header_does_not_count_are_heard_or_refused(heard, saved, kind):
    first, whole = (saved(kind, samples) for samples in (LONG[:8000], LONG))
    try:
        assert len(heard(first + whole[len(first) :])) == len(LONG)
    except audio.AudioError as error:
        assert "more audio than its header counts" in str(error)


@pytest.mark.parametrize("kind", ["aiff", "rf64", "caf"])
def test_a_title_after_the_samples_is_no_reason_to_refuse(tmp_path, kind):
    with soundfile.SoundFile(tmp_path / f"a.{kind}", "w", 16000, 1, "PCM_24") as file:
        file.write(SPEECH[:8001])
        file.title = "Ärger " * 100
    assert len(audio.load(tmp_path / f"a.{kind}")) == 8001


def test_a_flac_header_that_counts_too_few_samples_is_read_past(heard, saved):
    clean = saved("flac")
    assert np.array_equal(heard(clean[:22] + struct.pack(">I", 8000) + clean[26:]), heard(clean))


@pytest.mark.parametrize("pad", [b"", b"\0"])
def test_a_chunk_after_the_samples_is_not_heard(heard, saved, pad):
    clean = saved("wav")
    assert np.array_equal(heard(clean + pad + b"levl" + struct.pack("<I", 4000) + clean[-4000:]), heard(clean))


@pytest.mark.parametrize(("container", "codec"), [("matroska", "libopus"), ("mp4", "aac")])
@pytest.mark.parametrize("default", [0, 1])
def test_the_default_track_is_the_one_heard(tmp_path, container, codec, default):
    tracks = [SPEECH[:8000], LONG]
    assert_same_sound(
        audio.load(encode_tracks(tmp_path / "a", container, codec, tracks, default)), tracks[default], 0.1
    )


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.6), (0, 1, -1), (1, 1, -1, -1)])
def test_an_inverted_channel_does_not_cancel_the_speech(tmp_path, gains):
    speech = np.resize(SPEECH, 300_000)
    frames = np.outer(speech, gains) + np.random.default_rng(0).normal(0, 3e-4, (len(speech), len(gains)))
    for found in (audio.prepare(frames, 16000), audio.load(write(tmp_path / "a.wav", frames))):
        np.testing.assert_allclose(found, speech * np.abs(gains).mean(), atol=2e-3)


def test_two_voices_and_opposite_offsets_are_averaged_as_they_are():
    frames = np.c_[SPEECH / 4 + 0.3, SPEECH[::-1] / 4 - 0.3]
    assert np.array_equal(audio.prepare(frames, 16000), frames.mean(axis=1))


@pytest.mark.parametrize(
    ("suffix", "container", "codec"),
    [
        ("avi", "avi", "libmp3lame"),
        ("flv", "flv", "aac"),
        ("m4v", "ipod", "aac"),
        ("wmv", "asf", "wmav2"),
        ("mpg", "mpeg", "mp2"),
        ("MTS", "mpegts", "ac3"),
        ("3g2", "3g2", "aac"),
    ],
)
def test_a_video_in_a_folder_is_found_and_heard(tmp_path, suffix, container, codec):
    path = encode(tmp_path / f"a.{suffix}", container, codec, 44100)
    assert audio.find_audio(tmp_path) == [path]
    assert len(audio.load(path)) == pytest.approx(len(SPEECH), abs=0.1 * audio.RATE)


@pytest.mark.parametrize("start", [b"", b"\xff\xfb\x90\0", b"\xff\xf1\x50\x80", ID3])
def test_random_bytes_are_not_taken_for_a_damaged_stream(heard, start):
    for seed in range(5):
        with pytest.raises(audio.AudioError):
            heard(start + np.random.default_rng(seed).bytes(200_000))
