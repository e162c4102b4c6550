import pickle
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
import soxr
from audio_files import SPEECH, at_rate, encode, write
from hypothesis import given
from hypothesis import strategies as st

from ser_repro import audio
from ser_repro.audio import AudioError

SNDFILE = [
    *(("WAV", kind, 16000, 1) for kind in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")),
    *(("WAV", "PCM_16", rate, 2) for rate in (8000, 11025, 22050, 24414, 44100, 48000, 96000)),
    ("WAV", "PCM_U8", 44100, 1),
    ("WAV", "IMA_ADPCM", 44100, 1),
    ("WAVEX", "PCM_24", 48000, 6),
    ("RF64", "PCM_16", 48000, 1),
    ("W64", "PCM_16", 48000, 1),
    ("AIFF", "PCM_16", 24414, 1),
    ("AU", "PCM_16", 16000, 1),
    ("CAF", "PCM_16", 44100, 2),
    ("NIST", "PCM_16", 16000, 1),
    ("FLAC", "PCM_24", 44100, 2),
    ("OGG", "VORBIS", 44100, 2),
    ("OGG", "OPUS", 48000, 1),
    ("MP3", "MPEG_LAYER_III", 44100, 2),
]
FFMPEG = [
    ("mp3", "libmp3lame", 22050, 1),
    ("ipod", "aac", 44100, 2),
    ("ipod", "alac", 44100, 1),
    ("adts", "aac", 48000, 1),
    ("webm", "libopus", 48000, 2),
    ("wav", "libmp3lame", 44100, 1),
]


def spectrum(samples):
    """Decibels in 12 bands up to 3 kHz, which every format keeps. Codec delays and padding do not change them."""
    power = np.abs(scipy.signal.stft(samples, nperseg=512)[2]) ** 2
    return 10 * np.log10(power[4:100].reshape(12, -1).sum(axis=1))


def assert_is_speech(path):
    samples = audio.load(path)
    assert samples.dtype == np.float32
    assert abs(len(samples) - len(SPEECH)) < 0.1 * audio.RATE
    assert np.abs(spectrum(samples) - spectrum(SPEECH)).mean() < 1


def assert_refused(path, cause):
    for read in (audio.load, audio.probe, lambda path: list(audio.stream(path))):
        with pytest.raises(AudioError, match=cause) as error:
            read(path)
        assert path.name in str(error.value) and "\n" not in str(error.value)


@pytest.mark.parametrize(("format", "subtype", "rate", "channels"), SNDFILE)
def test_every_format_gives_the_same_speech_under_a_wrong_extension(tmp_path, format, subtype, rate, channels):
    frames = np.tile(at_rate(rate)[:, None], channels)
    assert_is_speech(write(tmp_path / "说 é.m4a", frames, rate, format=format, subtype=subtype))


@pytest.mark.parametrize("form", FFMPEG)
def test_phone_and_browser_formats_give_the_same_speech(tmp_path, form):
    assert_is_speech(encode(tmp_path / "说 é.wav", *form))


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = encode(tmp_path / "a.mp3", "mp3", "libmp3lame", 44100, id3v2_version="0")
    path.write_bytes(path.read_bytes() + b"TAG" + "Ärger".encode("latin-1").ljust(125, b"\0"))
    assert_is_speech(path)


def test_amr_gives_the_sound_of_its_lossless_original(shared):
    amr, alac = (audio.load(shared / f"formats/audiofile/gs-16b-1c-{end}") for end in ("8000hz.amr", "44100hz.m4a"))
    assert np.corrcoef(spectrum(amr), spectrum(alac))[0, 1] > 0.95


def test_recordings_that_do_not_state_their_length_are_read_whole(tmp_path):
    assert_is_speech(encode(tmp_path / "browser.webm", "webm", "libopus", 48000, live="1"))
    assert_is_speech(encode(tmp_path / "bare.mp3", "mp3", "libmp3lame", 44100, write_xing="0"))
    wav = bytearray(write(tmp_path / "a.wav").read_bytes())
    for size in (0, 0x7FFFF000, 0xFFFFFFFF):
        wav[4:8] = wav[40:44] = struct.pack("<I", size)
        (tmp_path / "piped.wav").write_bytes(wav)
        assert np.array_equal(audio.load(tmp_path / "piped.wav"), audio.load(tmp_path / "a.wav"))
    flac = bytearray(write(tmp_path / "a.flac").read_bytes())
    flac[22:26] = bytes(4)
    (tmp_path / "piped.flac").write_bytes(flac)
    assert np.array_equal(audio.load(tmp_path / "piped.flac"), audio.load(tmp_path / "a.flac"))


def test_joined_recordings_of_different_rates_keep_their_speed(tmp_path):
    parts = [encode(tmp_path / "a.aac", "adts", "aac", *form).read_bytes() for form in ((44100, 2), (22050, 1))]
    (tmp_path / "joined.aac").write_bytes(b"".join(parts))
    assert len(audio.load(tmp_path / "joined.aac")) == pytest.approx(2 * len(SPEECH), abs=0.15 * audio.RATE)


def test_lossless_copies_share_a_digest_and_other_audio_does_not(tmp_path):
    samples = (SPEECH * 32767).astype(np.int16)
    copies = [write(tmp_path / f"a.{suffix}", samples) for suffix in ("wav", "flac", "aiff")]
    copies.append(write(tmp_path / "b.wav", samples, endian="BIG"))
    (tmp_path / "tagged.flac").write_bytes(b"ID3\3\0\0\0\0\0\x10" + bytes(16) + copies[1].read_bytes())
    assert len({audio.probe(path).digest for path in [*copies, tmp_path / "tagged.flac"]}) == 1
    others = [write(tmp_path / "c.wav", samples, 8000), write(tmp_path / "d.wav", samples[1:])]
    assert len({audio.probe(path).digest for path in [copies[0], *others]}) == 3


def test_speech_on_the_right_channel_only_is_heard(tmp_path):
    path = write(tmp_path / "a.wav", np.c_[np.zeros_like(SPEECH), SPEECH], subtype="FLOAT")
    assert np.array_equal(audio.load(path), SPEECH / 2)


@pytest.mark.parametrize("rate", [16000, 44100])
def test_samples_stay_within_16_bits_even_after_resampling(tmp_path, rate):
    samples = audio.load(write(tmp_path / "a.wav", np.sign(at_rate(rate)), rate, subtype="FLOAT"))
    assert (samples.min(), samples.max()) == (-1, 32767 / 32768)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (SPEECH[:0], "is empty"),
        (SPEECH[4000:4800], "too short: 50 ms"),
        (np.zeros(16000), "is silent"),
        (np.full(16000, 0.1), "is silent"),
        (np.tile([1, 0, -1], 5000) / 32768, "is silent"),
        (np.r_[SPEECH, np.nan], "not finite"),
        (np.r_[SPEECH, np.inf], "not finite"),
        (SPEECH * 32767, "scale them"),
    ],
)
def test_meaningless_audio_is_refused(tmp_path, samples, cause):
    assert_refused(write(tmp_path / "bad.wav", samples, subtype="FLOAT"), cause)
    with pytest.raises(AudioError):
        audio.prepare(samples, 16000)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"<html>Not found</html>", "not audio"),
        (b"RIFF\0\0\0\0WAVEf", "cut off or damaged"),
        (b"ffconcat version 1.0\nfile good.wav\n", "not audio"),
    ],
)
def test_files_that_are_not_audio_are_refused(tmp_path, capfd, content, cause):
    write(tmp_path / "good.wav")
    (tmp_path / "bad.wav").write_bytes(content)
    assert_refused(tmp_path / "bad.wav", cause)
    assert capfd.readouterr() == ("", "")


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    assert_refused(tmp_path / "gone.wav", "does not exist")
    assert_refused(tmp_path, "not a file")


@pytest.mark.parametrize("kind", ["wav", "aiff", "au", "rf64", "w64", "flac", "ogg", "mp3", "m4a", "fast.m4a", "webm"])
@pytest.mark.parametrize("kept", [0.5, 0.9])
def test_cut_off_files_are_refused(tmp_path, kind, kept):
    path, samples = tmp_path / f"cut.{kind}", np.tile(SPEECH, 4)
    if kind == "webm":
        encode(path, "webm", "libopus", 48000, samples=samples)
    elif kind.endswith("m4a"):
        encode(path, "ipod", "aac", 16000, samples=samples, **({"movflags": "faststart"} if "fast" in kind else {}))
    else:
        write(path, samples)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert_refused(path, "cut off")


@given(st.sampled_from(["wav", "flac", "ogg", "mp3"]), st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255))))
def test_a_damaged_header_gives_usable_samples_or_a_refusal(tmp_path_factory, suffix, damage):
    path = write(tmp_path_factory.getbasetemp() / f"damaged.{suffix}", SPEECH[:8000])
    data = bytearray(path.read_bytes())
    for position, value in damage:
        data[position] = value
    path.write_bytes(data)
    try:
        assert np.abs(audio.load(path)).max() <= 1
    except AudioError as error:
        assert path.name in str(error)


def test_an_overlong_file_is_refused_from_its_header_but_streams_in_bounded_memory(tmp_path):
    path = write(tmp_path / "long.wav", np.resize(SPEECH, 1000 * (audio.MAX_SECONDS + 1)), 1000)
    tracemalloc.start()
    with pytest.raises(AudioError, match="60 minutes"):
        audio.load(path)
    count = sum(map(len, audio.stream(path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == audio.RATE * (audio.MAX_SECONDS + 1)
    assert peak < 4 * count / 3


@pytest.mark.parametrize("rate", [16000, 44100])
def test_blocks_join_to_the_whole_resampled_at_once(tmp_path, rate):
    samples = np.resize(at_rate(rate), 600_001)
    path = write(tmp_path / "a.wav", samples, rate, subtype="FLOAT")
    blocks = list(audio.stream(path))
    assert len(blocks) > 2
    assert np.array_equal(np.concatenate(blocks), audio.load(path))
    assert np.array_equal(audio.prepare(samples, rate), audio.load(path))
    np.testing.assert_allclose(audio.load(path), soxr.resample(samples, rate, 16000), atol=1e-5)


@given(
    st.sampled_from([8000, 16000, 22050, 48000]),
    st.integers(1, 3),
    st.booleans(),
    st.sampled_from(["int16", "int32", "list", "float32", "float64"]),
)
def test_an_array_gives_what_its_file_gives(tmp_path_factory, rate, channels, transposed, kind):
    pcm = np.random.default_rng(rate).integers(-30000, 30000, (rate // 5, channels), dtype=np.int16)
    path = write(tmp_path_factory.getbasetemp() / "array.wav", pcm, rate)
    array = pcm.T if transposed else pcm
    forms = {"int16": array, "int32": array.astype(np.int32) << 16, "list": array.tolist()}
    array = forms[kind] if kind in forms else (array / 32768).astype(kind)
    np.testing.assert_allclose(audio.prepare(array, rate), audio.load(path), atol=1e-6)


@pytest.mark.parametrize(
    ("samples", "rate"),
    [
        *((SPEECH, rate) for rate in (0, 16, float("nan"), None)),
        *((samples, 16000) for samples in ("a.wav", [[1], [1, 2]], SPEECH[None, None], np.tile(SPEECH, (100, 1)))),
    ],
)
def test_unusable_arrays_are_refused(samples, rate):
    with pytest.raises(AudioError, match="The audio array"):
        audio.prepare(samples, rate)


def test_find_audio_skips_hidden_files_and_survives_a_loop_of_links(tmp_path):
    for name in ("b/2.WAV", "a/1.m4a", "a/._1.m4a", ".git/3.wav", "__MACOSX/4.wav", "notes.txt", "wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert audio.find_audio(tmp_path) == [tmp_path / "a/1.m4a", tmp_path / "b/2.WAV"]


def test_a_refusal_can_come_back_from_a_worker():
    assert str(pickle.loads(pickle.dumps(AudioError("a.wav", "is silent")))) == "a.wav: is silent"


def test_importing_loads_no_heavy_library():
    code = "import sys, ser_repro.corpora; print({'av', 'pandas', 'pooch', 'scipy', 'soxr'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_real_format_samples_are_decoded_or_refused(shared):
    seconds = {"5703-47212-0000.ogg": 14.84, "gs-16b-1c-16000hz.opus": 15.83, "gs-16b-1c-8000hz.amr": 15.84}
    seconds |= {"gs-16b-1c-44100hz.m4a": 15.83, "gs-16b-1c-44100hz.aac": 15.86}
    wavs = {"test-44100Hz-le-1ch-4bytes", "test-44100Hz-be-1ch-4bytes", "test-44100Hz-le-1ch-4bytes-rf64"}
    wavs.add("test-8000Hz-le-2ch-1byteu")
    files = [path for path in (shared / "formats").rglob("*") if path.is_file()]
    assert {path.name for path in files} > seconds.keys()
    for path in files:
        if path.name in seconds:
            assert len(audio.load(path)) / audio.RATE == pytest.approx(seconds[path.name], abs=0.05)
        elif path.stem in wavs:
            rate, samples = scipy.io.wavfile.read(path)
            np.testing.assert_allclose(audio.load(path), audio.prepare(samples, rate), atol=1e-6)
        else:
            assert_refused(path, "too short|cut off|not audio|no audio track|unsupported sample format")
