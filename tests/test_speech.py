"""Finding the speech, and cutting recordings into utterances."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

import ser_repro
from ser_repro import audio
from ser_repro.features.detectors import FRAME_SAMPLES
from ser_repro.features.utterances import LONGEST_SECONDS, UtteranceBounds, utterance_spans, utterances
from ser_repro.methods import METHODS, Svm

RATE = 16_000
TIME = np.arange(6 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(TIME))


def harmonics(hertz, seconds):
    return sum(np.sin(2 * np.pi * hertz * k * TIME[: int(seconds * RATE)]) / k for k in range(1, 9))


NOT_SPEECH = {
    "hiss": NOISE,
    "rumble": sosfilt(butter(2, 200, fs=RATE, output="sos"), NOISE),
    "hum": harmonics(50, 6),
    "buzz after silence": np.pad(harmonics(100, 3), RATE),
    "melody": np.concatenate([harmonics(hertz, 0.5) for hertz in (220, 247, 262, 330, 294, 196, 220, 392)]),
    "chords": np.concatenate([sum(harmonics(root * step, 1) for step in (1, 1.26, 1.5)) for root in (196, 262, 220)]),
}


def found_in(samples):
    return UtteranceBounds("silero")(samples.astype(np.float32)) / RATE


@pytest.fixture(scope="module")
def emodb(shared):
    return sorted((shared / "corpora/emodb/wav").glob("*.wav"))


@pytest.mark.parametrize("name", NOT_SPEECH)
@pytest.mark.parametrize("peak", [0.003, 0.9])
def test_noise_hum_and_music_are_not_speech(name, peak):
    assert not len(found_in(peak * NOT_SPEECH[name] / np.abs(NOT_SPEECH[name]).max()))


def test_recorded_music_is_not_speech(shared):
    assert not len(found_in(audio.load(shared / "formats/audiofile/gs-16b-1c-44100hz.m4a")))


@pytest.mark.parametrize("change", ["none", "quiet", "telephone", "hum"])
def test_speech_is_found_within_room_tone(emodb, change):
    for speech in map(audio.load, emodb[::60]):
        recording = np.pad(speech, 2 * RATE)
        recording = recording + np.resize(NOISE, len(recording)) / 1000
        recording = {
            "none": recording,
            "quiet": recording / 300,
            "telephone": sosfilt(butter(4, [300, 3400], "band", fs=RATE, output="sos"), recording),
            "hum": recording + np.resize(NOT_SPEECH["hum"], len(recording)) * speech.std() / 5,
        }[change]
        found = found_in(recording)
        assert (found[0, 0], found[-1, 1]) == pytest.approx((2, 2 + len(speech) / RATE), abs=0.4)


def test_a_shriek_and_a_quiet_speaker_after_a_loud_one_are_found(shared, emodb):
    assert len(found_in(audio.load(shared / "corpora/ravdess/Actor_06/03-01-06-02-01-01-06.flac"))) == 1
    loud, quiet = audio.load(emodb[2]), audio.load(emodb[1]) / 100
    assert len(found_in(np.concatenate([loud, np.zeros(RATE), quiet]))) == 2


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 1500)), max_size=6))
def test_utterances_are_ordered_bounded_and_cover_all_but_the_briefest_speech(stretches):
    speech = np.array([value for gap, length in stretches for value in [0] * gap + [1] * length], float)
    spans = np.array(utterance_spans(speech), int).reshape(-1, 2)
    assert np.all(np.diff(spans.ravel()) >= 0) and np.all(np.diff(spans) <= LONGEST_SECONDS * RATE)
    end = 0
    for gap, length in stretches:
        start, end = end + gap, end + gap + length
        covered = np.diff(np.clip(spans // FRAME_SAMPLES, start, end)).sum()
        assert covered == length or length < 6


def test_a_stream_is_cut_alike_in_blocks_of_any_size(demo):
    turn = np.pad(demo.clips[0].samples(), (0, RATE))
    talk = np.tile(turn, 50)
    cuts = [
        [(start, len(part)) for start, part in utterances(np.array_split(talk, blocks), "silero")] for blocks in (1, 77)
    ]
    assert cuts[0] == cuts[1] and [round(start / len(turn)) for start, _ in cuts[0]] == list(range(50))


def test_detection_is_on_for_use_and_off_in_experiments():
    for method in METHODS.values():
        assert method().for_use().detector == "auto"
    assert Svm().identity() == Svm(detector="none").identity() != Svm().detecting().identity()
    assert Svm(detector="none").for_use().detector == "none"


def test_a_labelled_clip_without_speech_is_kept_and_an_unlabelled_one_gets_an_error(demo, tmp_path):
    clips = [clip for clip in demo.clips[::4] if clip.label in ("anger", "neutral")]
    soundfile.write(tmp_path / "hiss.wav", NOISE[:RATE] / 10, RATE)
    hiss = replace(clips[0], path=str(tmp_path / "hiss.wav"), digest="hiss", seconds=1.0)
    method = Svm(feature_set="IS09").for_use()
    assert method.task([*clips, hiss], [], 0).train.real == len(clips) + 1
    model = method.fit([*clips, hiss])
    assert model.method.detector == "silero" and model.probabilities([hiss]).shape == (1, 2)
    refused, answered = model.predict([hiss.path, clips[0].path])
    assert (refused.label, refused.timeline, answered.label) == (None, [], "anger")
    assert refused.error == f"{hiss.path}: no speech was found in it"


def test_a_corpus_that_is_not_speech_gets_a_detector_that_hears_it(demo, tmp_path):
    assert Svm().for_use().suited_to(demo.clips[::4]).detector == "energy"
    assert Svm(detector="silero").suited_to(demo.clips[::4]).detector == "silero"
    for label, hertz in (("low", 100), ("high", 400)):
        (tmp_path / label).mkdir()
        for take in range(4):
            soundfile.write(tmp_path / label / f"{take}.wav", harmonics(hertz + 17 * take, 1) / 4, RATE)
    model = ser_repro.train(tmp_path, "svm", set={"feature_set": "IS09"})
    assert model.method.detector == "none" and model.predict(tmp_path / "low" / "0.wav")[0].error is None
