"""Copies of a recording stay on one side of every split, and other takes are not copies."""

import numpy as np
import pytest
from audio_files import at_rate, encode, write

from ser_repro.corpora import inspect_corpus, load_corpus
from ser_repro.corpora.copies import Fingerprint
from ser_repro.corpora.demo import synthesize
from ser_repro.evaluation.splits import across, make_folds, training_sides

COPIES = {
    "stereo.wav": lambda path, samples: write(path, np.c_[samples, samples / 2]),
    "quiet.flac": lambda path, samples: write(path, samples / 10),
    "telephone.wav": lambda path, samples: write(path, at_rate(8000, samples), 8000, subtype="ULAW"),
    "odd.wav": lambda path, samples: write(path, at_rate(24414, samples), 24414),
    "padded.wav": lambda path, samples: write(path, np.pad(samples, 1234)),
    "lossy.mp3": lambda path, samples: encode(path, "mp3", "mp3", 44100, 2, samples),
    "delayed.aac": lambda path, samples: encode(path, "adts", "aac", 22050, 1, samples),
    "note.opus": lambda path, samples: encode(path, "ogg", "libopus", 48000, 1, samples),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Sixteen takes, and in another folder a copy of each."""
    root = tmp_path_factory.mktemp("copies")
    for take, (name, copy) in enumerate([*COPIES.items()] * 2):
        label = "anger" if take < 8 else "neutral"
        samples = synthesize("s1", label, take).astype(np.float32)
        write(root / "first" / label / f"{take}-original.wav", samples)
        (root / "second" / label).mkdir(parents=True, exist_ok=True)
        copy(root / "second" / label / f"{take}-{name}", samples)
    return root


def takes(clips):
    return {clip.file.split("/")[-1].split("-")[0] for clip in clips}


def test_copies_stay_on_one_side_of_test_and_validation_splits(root):
    corpus = load_corpus(root)
    assert len({clip.digest for clip in corpus.clips}) == 32
    assert len({clip.group for clip in corpus.clips}) == 16
    folds = [*make_folds(corpus, "cv5"), *make_folds(corpus, "holdout")]
    for first, second in [*((fold.train, fold.test) for fold in folds), training_sides(corpus, validate=True)]:
        assert (len(first + second), takes(first) & takes(second)) == (32, set())
    assert "first/anger/0-original.wav = second/anger/0-stereo.wav" in inspect_corpus(root).text()


def test_copies_of_a_test_corpus_are_not_trained_on(root):
    (root / ".few.csv").write_text("file,label\nsecond/anger/5-lossy.mp3,angry\nsecond/neutral/8-stereo.wav,neutral\n")
    (fold,) = make_folds(across([load_corpus(root / "first")], load_corpus(root / ".few.csv")), "cross")
    assert (len(fold.train), takes(fold.train) & takes(fold.test)) == (14, set())


def test_a_fingerprint_does_not_depend_on_the_blocks():
    samples = synthesize("s1", "anger", 1).astype(np.float32)
    whole, pieces = Fingerprint(), Fingerprint()
    whole.add(samples, 16000)
    for block in np.array_split(samples, 7):
        pieces.add(block, 16000)
    assert whole.digest() == pieces.digest() != b""


def test_takes_of_one_voice_and_steady_tones_are_not_copies(demo, tmp_path):
    for hertz in range(200, 2000, 37):
        for length in (8000, 16000):
            write(
                tmp_path / "ab"[hertz % 2] / f"{hertz} {length}.wav", np.sin(np.pi * hertz / 8000 * np.arange(length))
            )
    for corpus in (demo, load_corpus(tmp_path)):
        assert len({clip.group for clip in corpus.clips}) == len(corpus.clips)


def test_real_takes_are_not_copies(shared):
    for name in ("emodb", "ravdess"):
        assert all(clip.group == clip.digest for clip in load_corpus(shared / "corpora" / name).clips)
